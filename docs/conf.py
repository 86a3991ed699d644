"""Builds the manual and the API reference: ``sphinx-build --fail-on-warning docs site``."""

import foldwise

project, release = "foldwise", foldwise.__version__
project_copyright = "the foldwise authors"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx_copybutton"]
templates_path = ["_templates"]
html_theme, html_title = "furo", "foldwise"

myst_heading_anchors = 4
default_role = "py:obj"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autosummary_ignore_module_all = False
# Fit and fit, or Audit and audit, would share a file where case does not count.
autosummary_filename_map = {
    f"foldwise.{name}": f"foldwise.{name}.class" for name in foldwise.__all__ if name[0].isupper()
}
napoleon_use_ivar = True
napoleon_use_rtype = False
copybutton_exclude = ".linenos, .gp, .go"
