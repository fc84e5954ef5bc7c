name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: PostgreSQL ${{ matrix.major }}
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --init
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        major: [14, 15, 16, 17, 18]
    env:
      PG_CONFIG: /usr/lib/postgresql/${{ matrix.major }}/bin/pg_config
      DEBIAN_FRONTEND: noninteractive
    steps:
      - name: Install PostgreSQL
        run: |
          apt-get update -qq
          apt-get install -y -qq ca-certificates git gnupg make postgresql-common
          /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          apt-get install -y -qq postgresql-${{ matrix.major }} postgresql-server-dev-${{ matrix.major }}
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade test builds each release
      - run: make test
      - run: make test-upgrade

  checks:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --init
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test-faults, test-sanitize-quick, fuzz-quick, test-oclgrind, test-threads, test-package]
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - name: Install git and make
        run: |
          apt-get update -qq
          apt-get install -y -qq ca-certificates git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: tools/install-packages
      - run: make ${{ matrix.target }}
