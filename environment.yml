# From the top of the repository. The dependencies are listed once, in pyproject.toml.
name: postabs
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .[notebooks]
