"""Filling in a page. Styles and scripts are files of their own, and go into it whole."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2


def render_page(template: Path, **values: Any) -> bytes:
    """Every value is escaped. `data`, if given, reaches the scripts as JSON."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    pages = jinja2.Environment(loader=loader, autoescape=True)
    return pages.get_template(template.name).render(values).encode(errors="replace")
