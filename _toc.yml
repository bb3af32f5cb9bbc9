format: jb-book
root: book/index
parts:
  - caption: "Clarke and Gustafson: moving every input"
    numbered: 2
    chapters:
      - file: book/01_idea
      - file: book/02_gamma
      - file: book/03_power_gamma
      - file: book/04_hyperparameters
      - file: book/05_tables
  - caption: "Krasker: close priors, distant posteriors"
    numbered: 2
    chapters:
      - file: book/06_prohorov
      - file: book/07_discontinuity
      - file: book/08_safe_approximation
  - caption: Beyond the papers
    numbered: 2
    chapters:
      - file: book/09_conflict
      - file: book/10_your_data
      - file: book/11_beyond_conjugacy
      - file: book/12_quantity
      - file: book/13_weights
      - file: book/14_several
      - file: book/worksheet
  - caption: Appendices  # bookext/appendices.py letters the part of this name
    numbered: 2
    chapters:
      - file: book/departures
      - file: book/notation
      - file: book/api
      - file: book/methods
      - file: book/performance
      - file: book/cite
      - file: book/references
