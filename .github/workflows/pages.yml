name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write

concurrency:
  group: pages
  cancel-in-progress: true

jobs:
  publish:
    runs-on: ubuntu-24.04
    env:
      BOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      BOOK_REVISION: ${{ github.sha }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install LaTeX
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends texlive-xetex texlive-latex-extra \
            texlive-latex-recommended texlive-fonts-recommended fonts-freefont-otf latexmk xindy \
            tex-gyre lmodern
      - run: make test book pdf
      # Colab and Binder can open only files in a branch, so the site is published as one.
      - name: Push to gh-pages
        run: |
          cp _build/latex/cumrob.pdf _build/html/
          .venv/bin/pip install ghp-import
          git config user.name "The cumrob developers"
          git config user.email "${GITHUB_ACTOR_ID}+${GITHUB_ACTOR}@users.noreply.github.com"
          .venv/bin/ghp-import --no-jekyll --no-history --force --push _build/html
