"""Escaping of users' text for a file name, a spreadsheet, Markdown, LaTeX or a terminal."""

import hashlib
import re
from urllib.parse import quote

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: f"\\{character}" for character in "&%$#_{}"},
}
# Letters that LaTeX sets without any package.
_LATEX_LETTERS = re.compile(r"[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ±]")
_MAX_FILE_NAME = 120


def escape_control_characters(text: str) -> str:
    """Return `text` on one line, with a space for each control character."""
    return "".join(character if character.isprintable() else " " for character in text)


def escape_file_name(text: str) -> str:
    name = re.sub(r"^\.", "%2E", quote(text, safe="[]=,+"))
    if len(name) <= _MAX_FILE_NAME:
        return name
    return f"{name[:_MAX_FILE_NAME]}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def escape_spreadsheet_cell(text: str) -> str:
    """Return `text` with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def escape_markdown(text: str) -> str:
    # An underscore inside a word is never emphasis. A leading sign may start a list or a heading.
    pattern = r"[\\`*|<>&~$]|\](?=[(\[])|\b_+|_+\b|^[-+#](?=#* )"
    return re.sub(pattern, _prefix_backslashes, escape_control_characters(text))


def escape_latex(text: str) -> str:
    return "".join(
        _LATEX.get(character, character)
        if _LATEX_LETTERS.match(character)
        else f"(U+{ord(character):04X})"
        for character in escape_control_characters(text)
    )


def _prefix_backslashes(match: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in match[0])
