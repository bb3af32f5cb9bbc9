name: cumrob
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - numpy>=2.0
  - scipy>=1.13
  - matplotlib>=3.9
  - mpmath>=1.3
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4
  - nbval>=0.11
  - pandas>=2.2
  - pytest>=8
  - pytest-xdist>=3.5
  - pyyaml>=6
  - pip
  - pip:
      - jupyterlab-myst>=2.4
      - pydata-sphinx-theme==0.15.4
      - sphinx-book-theme==1.1.4
      - sphinx-exercise==1.2.1
      - sphinx-mathjax-offline==0.0.2
      - sphinx-proof==0.4.1
      - -e .
