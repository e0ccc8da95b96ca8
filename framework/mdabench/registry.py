"""Plugin loading. Each plugin loads separately, so a broken one affects no other."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import pluggy

from mdabench import hookspecs
from mdabench.exceptions import MdabenchError, build_unknown_name_error
from mdabench.specs import apply_settings, expand_grid, parse_spec
lazy from mdabench.plugin_files import import_file, read_manifest, redirect_plugin_output

if TYPE_CHECKING:
    import mdabench as api

type Plugin = str | Path | object
type Plugins = Registry | Iterable[Plugin]

_BUILT_IN_PREFIX = "mdabench:"


class Catalog[T](dict[str, T]):
    """The registered items of one kind, by name. Lookup ignores letter case."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind
        #: The plugin that provides each item: "DISTRIBUTION:ENTRY_POINT", a path or a module name.
        self.providers: dict[str, str] = {}

    def __missing__(self, name: str) -> T:
        if (registered := self.find_name(name)) is not None:
            return self[registered]
        remedy = "`mdabench plugins` lists them all." if len(self) > 12 else ""
        raise build_unknown_name_error(self.kind, name, self, remedy)

    def find_name(self, name: str) -> str | None:
        """Return the registered name that equals `name` apart from letter case."""
        return next((key for key in self if key.casefold() == name.casefold()), None)

    def is_built_in(self, name: str) -> bool:
        """Return whether mdabench itself provides the item `name`."""
        return self.providers[name].startswith(_BUILT_IN_PREFIX)

    def configure_item(self, spec: str) -> T:
        """Return the item that `name[key=value,...]` describes."""
        name, settings = parse_spec(spec)
        return apply_settings(self[name], settings)

    def configure_grid(self, spec: str) -> list[T]:
        """Return one item for each combination in `name[key=a|b,...]`."""
        name, settings = parse_spec(spec)
        return [apply_settings(self[name], choice) for choice in expand_grid(settings)]


def _declare_catalog(kind: str, hook: str) -> Any:
    return cached_property(lambda registry: registry._collect_items(kind, hook))


class Registry:
    """The installed plugins and any additional ones, with a catalog for each hook.

    Args:
        plugins: Paths of .py or .toml files, or modules.

    Attributes:
        problems: A message for each installed plugin that failed to load or reuses a name.
        versions: The version of each installed plugin's distribution, by provider.

    Raises:
        MdabenchError: If one of `plugins` cannot be loaded.
    """

    predictors: Catalog[api.Predictor] = _declare_catalog("predictor", "mdabench_predictors")
    datasets: Catalog[api.DatasetSource] = _declare_catalog("dataset", "mdabench_datasets")
    protocols: Catalog[api.Protocol] = _declare_catalog("protocol", "mdabench_protocols")
    analyses: Catalog[api.Analysis] = _declare_catalog("analysis", "mdabench_analyses")
    metrics: Catalog[api.Metric] = _declare_catalog("metric", "mdabench_metrics")
    releases: Catalog[api.Release] = _declare_catalog("release", "mdabench_releases")
    data_files: Catalog[api.RemoteFile] = _declare_catalog("data file", "mdabench_data_files")
    reproductions: Catalog[api.Reproduction] = _declare_catalog("paper", "mdabench_reproductions")
    similarities: Catalog[api.SimilaritySource] = _declare_catalog(
        "similarity", "mdabench_similarities"
    )
    normalizations: Catalog[api.Normalization] = _declare_catalog(
        "normalization", "mdabench_normalizations"
    )

    def __init__(self, plugins: Iterable[Plugin] = ()) -> None:
        self.problems: list[str] = []
        self.versions: dict[str, str] = {}
        self._requested: set[str] = set()
        self._manager = pluggy.PluginManager("mdabench")
        self._manager.add_hookspecs(hookspecs)
        self._load_installed()
        for plugin in [plugins] if isinstance(plugins, str | Path) else plugins:
            self._load_requested(plugin)

    def is_requested(self, provider: str) -> bool:
        """Return whether `provider` was given in `plugins`, as opposed to being installed."""
        return provider in self._requested

    def has_requested(self, hook: str) -> bool:
        """Return whether one of `plugins` implements `hook`, without calling it."""
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        return any(self.is_requested(each.plugin_name) for each in implementations)

    def load_disease_tree(self) -> api.DiseaseTree | None:
        return self._manager.hook.mdabench_disease_tree()

    def load_mirna_catalog(self) -> api.MirnaCatalog | None:
        return self._manager.hook.mdabench_mirna_catalog()

    def create_score_reader(
        self, name: str, source: Any, options: Mapping[str, str]
    ) -> api.Predictor:
        """Return the predictor that reads the scores in `source`."""
        reader = self._manager.hook.mdabench_score_file(name=name, source=source, options=options)
        if reader is None:
            raise MdabenchError(f"No installed plugin reads the scores of '{name}'.")
        return reader

    def _load_installed(self) -> None:
        entries, read_metadata = {}, cache(lambda distribution: distribution.metadata)
        for entry in entry_points(group="mdabench"):
            metadata = read_metadata(entry.dist)
            provider = f"{metadata['Name']}:{entry.name}"
            entries[provider], self.versions[provider] = entry, metadata.get("Version", "")
        # Built-in plugins load first, so that no third party takes a built-in name.
        for provider in sorted(entries, key=lambda p: (not p.startswith(_BUILT_IN_PREFIX), p)):
            try:
                with redirect_plugin_output():
                    plugin = entries[provider].load()
                self._register_plugin(plugin, provider)
            except (Exception, SystemExit) as error:
                self._report_problem(provider, f"failed to load: {type(error).__name__}: {error}")

    def _load_requested(self, plugin: Plugin) -> None:
        provider = str(getattr(plugin, "__name__", plugin))
        if provider in self._requested:
            return
        self._requested.add(provider)
        if isinstance(plugin, str | Path):
            plugin = self._load_file(Path(plugin))
        try:
            self._register_plugin(plugin, provider)
        except (pluggy.PluginValidationError, ValueError) as error:
            self._report_problem(provider, f"is not valid: {error}")
        if not self._manager.get_hookcallers(plugin):
            remedy = "Add `@mdabench.hookimpl def mdabench_predictors()`"
            self._report_problem(provider, f"has no hook. {remedy}")

    def _load_file(self, path: Path) -> object:
        if not path.is_file():
            raise MdabenchError(f"The plugin file {path} does not exist.")
        if path.suffix.lower() != ".toml":
            return import_file(path)
        predictor = self._manager.hook.mdabench_manifest(path=path, manifest=read_manifest(path))
        if predictor is None:
            raise MdabenchError(f"{path} describes no predictor. Give it `scores` or `command`.")
        return SimpleNamespace(mdabench_predictors=hookspecs.hookimpl(lambda: [predictor]))

    def _register_plugin(self, plugin: object, provider: str) -> None:
        try:
            self._manager.register(plugin, provider)
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            self._manager.unregister(name=provider)
            raise

    def _collect_items(self, kind: str, hook: str) -> Catalog[Any]:
        catalog: Catalog[Any] = Catalog(kind)
        for provider, item in self._call_hook(hook):
            if (registered := catalog.find_name(item.name)) is None:
                catalog[item.name], catalog.providers[item.name] = item, provider
            else:
                clash = f"names a {kind} '{item.name}', as {catalog.providers[registered]} does"
                self._report_problem(provider, f"{clash}. Rename it")
        return catalog

    def _call_hook(self, hook: str) -> Iterator[tuple[str, Any]]:
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            provider = implementation.plugin_name
            try:
                with redirect_plugin_output():
                    items = [_create_instance(item) for item in implementation.function() or ()]
            except (Exception, SystemExit) as error:
                self._report_problem(provider, f"failed in {hook}: {type(error).__name__}: {error}")
            else:
                yield from ((provider, item) for item in items)

    def _report_problem(self, provider: str, problem: str) -> None:
        message = f"Plugin {provider} {problem.rstrip('.')}."
        if provider in self._requested:
            raise MdabenchError(message)
        self.problems.append(message)


def _create_instance(item: Any) -> Any:
    instance = item() if isinstance(item, type) else item
    if not isinstance(getattr(instance, "name", None), str) or not instance.name:
        raise TypeError(f'{type(instance).__name__} needs a class attribute name = "..."')
    return instance


def as_registry(plugins: Plugins) -> Registry:
    """Return `plugins` if it is a registry, or else a registry that includes them."""
    return plugins if isinstance(plugins, Registry) else Registry(plugins)
