"""The configuration of the manual."""

import logging
from importlib.metadata import version as installed_version

from gemseo import configuration

configuration.enable_progress_bar = False
logging.getLogger("gemseo").setLevel(logging.WARNING)

project = "gemseo-clustering"
release = installed_version(project)
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.doctest",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "examples"]
html_theme = "furo"
html_title = project
html_show_copyright = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_class_signature = "separated"
autodoc_default_options = {
    "members": True,
    "exclude-members": "__init__, LIBRARY, SHORT_ALGO_NAME, Settings, learning_set",
}
toc_object_entries_show_parents = "hide"
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": "studies",
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "FileNameSortKey",
}
