name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

# A run is never cancelled part-way, which could leave the site and the branch at different commits.
concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install LaTeX
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends texlive-xetex texlive-latex-extra \
            texlive-latex-recommended texlive-fonts-recommended fonts-freefont-otf latexmk xindy \
            tex-gyre lmodern
      - run: make test
      - name: Build the site and the PDF
        env:
          BOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
          BOOK_REVISION: ${{ github.sha }}
          BOOK_URL: ${{ vars.BOOK_URL }}  # Set it only for a custom domain.
        run: |
          make book pdf
          cp _build/latex/cumrob.pdf _build/html/
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      # Binder and Colab can open only files in a branch. This push does not start a Pages build.
      - name: Copy the site to the branch gh-pages
        run: |
          .venv/bin/pip install ghp-import
          git config user.name "The cumrob developers"
          git config user.email "${GITHUB_ACTOR_ID}+${GITHUB_ACTOR}@users.noreply.github.com"
          .venv/bin/ghp-import --no-jekyll --no-history --force --push _build/html

  deploy:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
