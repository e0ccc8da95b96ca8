"""Generation of a new plugin package from templates."""

import importlib.util
import re
from importlib import resources
from pathlib import Path
from string import Template

from mdabench.exceptions import MdabenchError, build_unknown_name_error
from mdabench.registry import Registry

#: The dependencies of each template.
TEMPLATES = {"basic": '["numpy"]', "torch": '["numpy", "torch"]'}
_TEMPLATE_FILES = {
    "pyproject.toml": "pyproject.txt",
    "README.md": "readme.txt",
    "src/$package/__init__.py": "$template.txt",
    "tests/test_$package.py": "test.txt",
}


def new_plugin(name: str, folder: str | Path | None = None, template: str = "basic") -> Path:
    """Write an installable package that contains a working predictor and its tests.

    Args:
        name: Name of the predictor: up to 40 letters, digits and hyphens.
        folder: A new or empty directory for the package. Default: `./NAME`.
        template: "basic" for a NumPy predictor, or "torch" for a graph neural network in PyTorch.

    Returns:
        The directory of the package.

    Raises:
        MdabenchError: If `name` is invalid or in use, `template` is unknown, or the directory is
            not empty.
    """
    if template not in TEMPLATES:
        raise build_unknown_name_error("template", template, TEMPLATES)
    if len(name) > 40 or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise MdabenchError(
            f"'{name}' is not a valid plugin name. Use up to 40 letters, digits and hyphens, "
            "starting with a letter, as in my-method."
        )
    directory = Path(name if folder is None else folder).expanduser()
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise MdabenchError(
            f"{directory} already exists and is not an empty directory. Choose another name or "
            "output directory."
        )
    words = re.split("[-_]", name.lower())
    values = {
        "name": name,
        "template": template,
        "dependencies": TEMPLATES[template],
        "setting": "layers=1" if template == "torch" else "power=2",
        "distribution": "-".join(["mdabench", *words]),
        "package": "_".join(["mdabench", *words]),
        "class_name": "".join(map(str.capitalize, words)) + "Predictor",
    }
    installed_names = map(str.casefold, Registry().predictors)
    if name.casefold() in installed_names or importlib.util.find_spec(values["package"]):
        raise MdabenchError(f"An installed plugin is already named '{name}'. Choose another name.")
    for relative_path, filename in _TEMPLATE_FILES.items():
        path = directory / Template(relative_path).substitute(values)
        resource = Template(filename).substitute(values)
        text = resources.read_text(__name__, "templates", resource, encoding="utf-8")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(Template(text).substitute(values))
    return directory
