from types import SimpleNamespace

from mdabench.execution.executor import Schedule
from tests.execution.support import make_loocv_tasks


def make_schedule(costs, splits, exclusive=()):
    predictors = [SimpleNamespace(cost=cost, exclusive=cost in exclusive) for cost in costs]
    return Schedule(make_loocv_tasks(predictors, splits))


def take_indices(plan, workers):
    return [plan.get_next_index(worker) for worker in workers]


def test_on_one_split_slow_tasks_start_first():
    assert take_indices(make_schedule([1, 9, 0, 5], 1), [0, 1, 1, 0, 1]) == [1, 3, 0, 2, None]


def test_slot_finishes_its_split_then_shares_the_last():
    assert take_indices(make_schedule([1, 2], 3), [0, 1, 1, 0, 0, 1, 0]) == [1, 3, 2, 0, 5, 4, None]


def test_exclusive_tasks_all_go_to_one_worker():
    assert take_indices(make_schedule([1, 2], 2, exclusive=[2]), [1, 1, 1, 0, 0, 0]) == [
        0,
        2,
        None,
        1,
        3,
        None,
    ]
