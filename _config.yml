title: Cumulative Robustness
author: The cumrob developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "tests", "cumrob"]  # else .venv is searched for notebooks
execute:
  execute_notebooks: inline  # {eval} needs a running kernel
  timeout: 300
  stderr_output: error
parse:
  myst_enable_extensions: [amsmath, dollarmath, colon_fence]
bibtex_bibfiles: [book/references.bib]
latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: cumrob.tex
sphinx:
  local_extensions:
    bookext: .
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx_proof
    - sphinx_exercise
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
  config:
    nb_eval_name_regex: ".+"
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_render_markdown_format: myst
    # A Table's Markdown gets a number and reaches the PDF. Its HTML is for JupyterLab.
    nb_mime_priority_overrides: [[html, text/markdown, 5], [latex, text/markdown, 5]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    autodoc_typehints: none
    napoleon_custom_sections: [[Attributes, params_style]]
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    autodoc_member_order: bysource
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [arrive.js, narrow.js]
    # Where a block has prompts, Copy takes only what follows them.
    copybutton_prompt_text: '>>> |\.\.\.(?: |$)'
    copybutton_prompt_is_regexp: true
    latex_elements:
      extraclassoptions: oneside
      papersize: a4paper
      figure_align: H  # The prose speaks of figures in their order.
      fvset: \fvset{fontsize=\footnotesize}
      releasename: Version
      printindex: ""
      tableofcontents: \renewcommand{\contentsname}{Contents}\sphinxtableofcontents
    latex_domain_indices: false
