"""Execution of fits in worker processes, with timeouts and a result cache."""

lazy from mdabench.execution.cache import cache_info, clear_cache, get_or_compute
lazy from mdabench.execution.executor import execute_tasks
lazy from mdabench.execution.task import (
    ExecutionConfig,
    ScoreReducer,
    Task,
    TaskResult,
    count_usable_cores,
    validate_scores,
)

__all__ = [
    "ExecutionConfig",
    "ScoreReducer",
    "Task",
    "TaskResult",
    "cache_info",
    "clear_cache",
    "count_usable_cores",
    "execute_tasks",
    "get_or_compute",
    "validate_scores",
]
