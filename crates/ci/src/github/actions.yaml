# What a replay does in place of each action that it knows. An entry reads like a composite action.
#
#   for        The actions that it stands in for, without their versions.
#   inputs     The default of each input that has one.
#   outputs    The value of each output.
#   is-check   Its commands check the repository, so a job that has no others is still replayed.
#   uploads    It makes an artifact, in `runner.upload_folder` if a later job of the replay needs this one.
#   downloads  It takes artifacts, so the jobs that upload them are replayed first, into `runner.download_folder`.
#   steps      Each has `run`, `uses`, or one of the keys below, and may have `if` and `id`.
#
#   tool       Provides these tools, each `name` or `name@version`. The outputs are `version` and `path`.
#     version            One version to a line. The last comes first on PATH.
#     version-file       Files that are tried in order if there is no version.
#     pinned-by          Files that overrule the version.
#     only-with-version  Provides nothing if no version is found.
#     aliases            The tools' own names for names that the action accepts.
#   export     Sets variables for later steps.
#   checkout   Says what the job needs of git.
#   leave-out  Gives the reason why the action cannot be replayed.

# Checkouts, caches and artifacts

- for: actions/checkout
  inputs: { fetch-depth: "1" }
  outputs: { commit: "${{ github.sha }}", ref: "${{ github.ref }}" }
  steps:
    - id: other-repository
      if: inputs.repository && inputs.repository != github.repository
      leave-out: it checks out another repository, ${{ inputs.repository }}
    # A job that compares two revisions puts each in a folder of its own.
    - id: other-revision
      if: >-
        steps.other-repository.outcome == 'skipped' && inputs.path && inputs.ref
        && inputs.ref != github.sha && inputs.ref != github.ref
        && inputs.ref != github.ref_name && inputs.ref != github.head_ref
      leave-out: it checks out another revision
    - if: steps.other-repository.outcome == 'skipped' && steps.other-revision.outcome == 'skipped'
      checkout:
        path: ${{ inputs.path }}
        history: ${{ inputs.fetch-depth != '1' && inputs.fetch-depth != '' }}
        tags: ${{ inputs.fetch-depth == '0' || inputs.fetch-tags == 'true' }}
        submodules: ${{ inputs.submodules == 'true' || inputs.submodules == 'recursive' }}
        lfs: ${{ inputs.lfs == 'true' }}

- for:
    - actions/cache
    - actions/cache/restore
    - actions/cache/save
    - buildjet/cache
    - useblacksmith/cache
    - runs-on/cache
    - Swatinem/rust-cache
  outputs: { cache-hit: "false" }

- for: actions/upload-artifact
  uploads: true
  inputs: { name: artifact }
  steps:
    # An artifact's root is the deepest folder that holds all of its patterns.
    - if: runner.upload_folder
      env: { ARTIFACT: "${{ inputs.name }}", PATTERNS: "${{ inputs.path }}" }
      run: |
        shopt -s globstar
        found=()
        while read -r pattern; do
          [[ -n $pattern && $pattern != [\#\!]* ]] || continue
          pattern=$(realpath -ms -- "${pattern/#\~/$HOME}")
          base=${pattern%%[*?[]*}
          [[ $base == "$pattern" && -d $base ]] || base=${base%/*}
          root=${root-$base}
          until [[ $base/ == "$root"/* ]]; do root=${root%/*}; done
          mapfile -t -O "${#found[@]}" found < <(compgen -G "$pattern")
        done <<< "$PATTERNS"
        cd "${root-}/"
        for path in "${found[@]}"; do
          mkdir -p "$RUNNER_UPLOAD_FOLDER/$ARTIFACT"
          cp -rL --parents -- "./${path#"$root"}" "$RUNNER_UPLOAD_FOLDER/$ARTIFACT"
        done

- for: actions/download-artifact
  downloads: true
  inputs: { path: ., pattern: "*" }
  outputs: { download-path: "${{ steps.copy.outputs.path }}" }
  steps:
    - id: copy
      if: runner.download_folder && !inputs.run-id
      env:
        PATTERN: ${{ inputs.name || inputs.pattern }}
        IS_MERGED: ${{ inputs.name != '' || inputs.merge-multiple == 'true' }}
        TARGET: ${{ inputs.path }}
      run: |
        target=$(realpath -ms -- "${TARGET/#\~/$HOME}")
        for artifact in "$RUNNER_DOWNLOAD_FOLDER"/*; do
          [[ -d $artifact && ${artifact##*/} == $PATTERN ]] || continue
          folder=$target
          [ "$IS_MERGED" = true ] || folder=$target/${artifact##*/}
          mkdir -p "$folder"
          cp -rT "$artifact" "$folder"
          echo "path=$target" > "$GITHUB_OUTPUT"
        done
    - if: "!steps.copy.outputs.path"
      leave-out: it needs an artifact of another job

- for: dawidd6/action-download-artifact
  steps:
    - leave-out: it needs an artifact of another job

# Actions that upload, report or look after the runner. Nothing that a check depends on comes from them.
- for:
    - actions/upload-artifact/merge
    - actions/upload-pages-artifact
    - codecov/codecov-action
    - codecov/test-results-action
    - coverallsapp/github-action
    - AndreMiras/coveralls-python-action
    - shogo82148/actions-goveralls
    - codacy/codacy-coverage-reporter-action
    - py-cov-action/python-coverage-comment-action
    - MishaKav/pytest-coverage-comment
    - davelosert/vitest-coverage-report-action
    - github/codeql-action/upload-sarif
    - dorny/test-reporter
    - mikepenz/action-junit-report
    - EnricoMi/publish-unit-test-result-action
    - test-summary/action
    - re-actors/alls-green
    - autofix-ci/action
    - pre-commit-ci/lite-action
    - stefanzweifel/git-auto-commit-action
    - step-security/harden-runner
    - styfle/cancel-workflow-action
    - jlumbroso/free-disk-space
    - gradle/wrapper-validation-action
    - gradle/actions/wrapper-validation
    - mxschmitt/action-tmate
    - ilammy/msvc-dev-cmd

# Python

- for: [actions/setup-python, useblacksmith/setup-python, deadsnakes/action]
  outputs:
    python-version: ${{ steps.python.outputs.version }}
    python-path: ${{ steps.python.outputs.path && format('{0}/python', steps.python.outputs.path) || 'python' }}
    cache-hit: "false"
  steps:
    - id: python
      tool: python
      version: ${{ inputs.python-version }}
      version-file: ["${{ inputs.python-version-file }}", .python-version]
    - if: steps.python.outputs.path
      export:
        pythonLocation: ${{ steps.python.outputs.path }}/..
    - if: inputs.pip-install
      run: python -m pip install ${{ inputs.pip-install }}

- for: [astral-sh/setup-uv, hynek/setup-cached-uv, yezz123/setup-uv]
  inputs: { working-directory: . }
  outputs: { uv-version: "${{ steps.uv.outputs.version }}", cache-hit: "false" }
  steps:
    - id: python
      tool: python
      version: ${{ inputs.python-version }}
      version-file: ${{ inputs.working-directory }}/.python-version
      only-with-version: true
    - id: uv
      tool: uv
      version: ${{ inputs.version }}
      version-file:
        - ${{ inputs.version-file }}
        - ${{ inputs.working-directory }}/uv.toml
        - ${{ inputs.working-directory }}/pyproject.toml
    # A variant such as `3.14t` or `pypy3.11` cannot be told by a version's number.
    - if: inputs.python-version
      export:
        UV_PYTHON: >-
          ${{ !contains(inputs.python-version, 't') && !contains(inputs.python-version, 'py')
          && steps.python.outputs.version || inputs.python-version }}
    # Before its sixth version, the action made an environment whenever it was given a Python.
    - if: inputs.activate-environment == 'true' || (inputs.python-version && startsWith(github.action_ref, 'v5'))
      working-directory: ${{ inputs.working-directory }}
      run: |
        uv venv --allow-existing .venv
        echo "VIRTUAL_ENV=$PWD/.venv" >> "$GITHUB_ENV"
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

- for: hynek/build-and-inspect-python-package
  is-check: true
  uploads: true
  inputs: { path: . }
  outputs:
    dist: /tmp/baipp/dist
    artifact-name: Packages${{ inputs.upload-name-suffix }}
    package_version: ${{ steps.build.outputs.version }}
    supported_python_classifiers_json_array: ${{ steps.build.outputs.pythons }}
    supported_python_classifiers_json_job_matrix_value: '{"python-version": ${{ steps.build.outputs.pythons }}}'
  steps:
    - tool: python
    - tool: uv
    - id: build
      working-directory: ${{ inputs.path }}
      run: |
        uv build --out-dir /tmp/baipp/dist ${{ inputs.skip-wheel == 'true' && '--sdist' || '' }}
        metadata=$(tar -xzOf /tmp/baipp/dist/*.tar.gz --wildcards --no-wildcards-match-slash '*/PKG-INFO')
        pythons=$(sed -nE 's/^Classifier: Programming Language :: Python :: ([0-9]+\.[0-9]+)$/"\1"/p' <<< "$metadata")
        echo "pythons=[${pythons//$'\n'/,}]" >> "$GITHUB_OUTPUT"
        sed -n 's/^Version: /version=/p;T;q' <<< "$metadata" >> "$GITHUB_OUTPUT"
    - uses: actions/upload-artifact@v4
      with: { name: "Packages${{ inputs.upload-name-suffix }}", path: /tmp/baipp/dist/* }

- for: snok/install-poetry
  inputs: { virtualenvs-create: "true", virtualenvs-in-project: "false" }
  steps:
    - tool: poetry
      version: ${{ inputs.version }}
    - export:
        POETRY_VIRTUALENVS_CREATE: ${{ inputs.virtualenvs-create }}
        POETRY_VIRTUALENVS_IN_PROJECT: ${{ inputs.virtualenvs-in-project }}
        VENV: .venv/bin/activate

- for: [abatilo/actions-poetry, Gr1N/setup-poetry]
  steps:
    - tool: poetry
      version: ${{ inputs.poetry-version }}

- for: pdm-project/setup-pdm
  steps:
    - tool: pdm
      version: ${{ inputs.version }}
    - tool: python
      version: ${{ inputs.python-version }}
      version-file: ["${{ inputs.python-version-file }}", .python-version]

- for: pypa/hatch
  steps:
    - tool: hatch
      version: ${{ inputs.version }}

- for: wntrblm/nox
  steps:
    - tool: nox

- for: [pre-commit/action, tox-dev/action-pre-commit-uv]
  is-check: true
  inputs: { extra_args: --all-files }
  steps:
    - tool: pre-commit
    - run: pre-commit run --show-diff-on-failure ${{ inputs.extra_args }}

- for: j178/prek-action
  is-check: true
  inputs: { extra_args: --all-files }
  steps:
    - tool: prek
      version: ${{ inputs.prek-version }}
    - if: inputs.install-only != 'true'
      working-directory: ${{ inputs.working-directory }}
      run: prek run --show-diff-on-failure ${{ inputs.extra-args || inputs.extra_args }}

- for: [astral-sh/ruff-action, chartboost/ruff-action]
  is-check: true
  inputs: { args: check, src: . }
  steps:
    - tool: ruff
      version: ${{ inputs.version }}
      version-file: ["${{ inputs.version-file }}", "${{ inputs.src }}/pyproject.toml", pyproject.toml]
    - run: ruff ${{ inputs.args }} ${{ inputs.src }}

- for: psf/black
  is-check: true
  inputs: { options: --check --diff, src: . }
  steps:
    - tool: black
      version: ${{ inputs.version }}
      version-file: ${{ inputs.use_pyproject == 'true' && 'pyproject.toml' || '' }}
    - run: black ${{ inputs.options }} ${{ inputs.src }}

- for: [isort/isort-action, jamescurtin/isort-action]
  is-check: true
  inputs: { configuration: --check-only --diff, sort-paths: . }
  steps:
    - tool: isort
      version: ${{ inputs.isort-version || inputs.isortVersion }}
    - run: isort ${{ inputs.configuration }} ${{ inputs.sortPaths || inputs.sort-paths }}

# JavaScript

- for: [actions/setup-node, useblacksmith/setup-node, buildjet/setup-node]
  outputs: { node-version: "${{ steps.node.outputs.version }}", cache-hit: "false" }
  steps:
    - id: node
      tool: node
      version: ${{ inputs.node-version }}
      version-file: ${{ inputs.node-version-file }}
    # GitHub's runners come with Yarn.
    - if: inputs.cache == 'yarn' || hashFiles('yarn.lock')
      tool: yarn
      version: "1"
      pinned-by: package.json

- for: pnpm/action-setup
  inputs: { package_json_file: package.json, run_install: "null" }
  steps:
    - tool: pnpm
      version: ${{ inputs.version }}
      version-file: ${{ inputs.package_json_file }}
    - if: inputs.run_install && inputs.run_install != 'null' && inputs.run_install != 'false'
      run: >-
        pnpm install
        ${{ contains(inputs.run_install, '--no-frozen-lockfile') && '--no-frozen-lockfile' || '' }}

- for: oven-sh/setup-bun
  outputs: { bun-version: "${{ steps.bun.outputs.version }}", cache-hit: "false" }
  steps:
    - id: bun
      tool: bun
      version: ${{ inputs.bun-version }}
      version-file: ["${{ inputs.bun-version-file }}", package.json]

- for: [denoland/setup-deno, denolib/setup-deno]
  outputs: { deno-version: "${{ steps.deno.outputs.version }}", cache-hit: "false" }
  steps:
    - id: deno
      tool: deno
      version: ${{ inputs.deno-version }}
      version-file: ${{ inputs.deno-version-file }}

- for: biomejs/setup-biome
  inputs: { working-dir: . }
  steps:
    - working-directory: ${{ inputs.working-dir }}
      env: { VERSION: "${{ inputs.version }}" }
      run: |
        declared='const p = require("./package.json"); ({ ...p.dependencies, ...p.devDependencies })["@biomejs/biome"] ?? ""'
        version=${VERSION:-$(node -p "$declared" 2> /dev/null || true)}
        npm install --prefix "$RUNNER_TOOL_CACHE/biome" "@biomejs/biome@${version:-latest}"
        echo "$RUNNER_TOOL_CACHE/biome/node_modules/.bin" >> "$GITHUB_PATH"

- for: bahmutov/npm-install
  inputs: { working-directory: . }
  steps:
    - env: { FOLDERS: "${{ inputs.working-directory }}" }
      run: |
        for folder in $FOLDERS; do (
          cd "$folder"
          ${{ inputs.install-command || (inputs.useLockFile == 'false' && 'npm install')
          || 'if [ -f yarn.lock ]; then yarn --frozen-lockfile; else npm ci; fi' }}
        ) done

# Go

- for: [actions/setup-go, useblacksmith/setup-go, WillAbides/setup-go-faster]
  outputs: { go-version: "${{ steps.go.outputs.version }}", cache-hit: "false" }
  steps:
    - id: go
      tool: go
      version: ${{ inputs.go-version }}
      version-file: ${{ inputs.go-version-file }}
    - run: echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"

- for: golangci/golangci-lint-action
  is-check: true
  steps:
    - tool: golangci-lint
      version: ${{ inputs.version }}
      version-file: ${{ inputs.version-file }}
    - if: inputs.install-only != 'true'
      working-directory: ${{ inputs.working-directory }}
      run: >-
        golangci-lint run ${{ inputs.args }}
        ${{ inputs.only-new-issues == 'true'
        && format('--new-from-rev={0}', github.event.pull_request.base.sha || github.event.before) || '' }}

# Rust. A toolchain file overrules rustup's default, but not an override.

- for: dtolnay/rust-toolchain
  outputs: { name: "${{ inputs.toolchain || github.action_ref }}", cachekey: "${{ steps.rust.outputs.version }}" }
  steps:
    - id: rust
      tool: rust
      version: >-
        ${{ inputs.toolchain || case(
        github.action_ref == 'clippy' || github.action_ref == 'miri', 'nightly',
        startsWith(github.action_ref, '1.') || startsWith(github.action_ref, 'nightly')
        || github.action_ref == 'beta', github.action_ref,
        'stable') }}
      pinned-by: [rust-toolchain, rust-toolchain.toml]

- for: actions-rs/toolchain
  steps:
    - tool: rust
      version: ${{ (inputs.override == 'true' || inputs.default == 'true') && inputs.toolchain || 'stable' }}
      pinned-by:
        - ${{ (inputs.override != 'true' || !inputs.toolchain) && 'rust-toolchain' || '' }}
        - ${{ (inputs.override != 'true' || !inputs.toolchain) && 'rust-toolchain.toml' || '' }}

- for: actions-rust-lang/setup-rust-toolchain
  inputs: { rustflags: -D warnings }
  steps:
    - tool: rust
      version: ${{ inputs.toolchain }}
      version-file: [rust-toolchain, rust-toolchain.toml]
    - if: inputs.rustflags && !env.RUSTFLAGS
      export: { RUSTFLAGS: "${{ inputs.rustflags }}" }

- for: [hecrj/setup-rust-action, moonrepo/setup-rust]
  steps:
    - tool: rust
      version: ${{ inputs.rust-version || inputs.channel }}
      version-file: [rust-toolchain, rust-toolchain.toml]

- for: [actions-rs/cargo, clechasseur/rs-cargo]
  is-check: true
  steps:
    - if: inputs.use-cross == 'true'
      leave-out: it needs Docker
    - if: inputs.use-cross != 'true'
      run: cargo ${{ inputs.toolchain && format('+{0} ', inputs.toolchain) || '' }}${{ inputs.command }} ${{ inputs.args }}

- for: [actions-rs/clippy-check, clechasseur/rs-clippy-check]
  is-check: true
  steps:
    - run: cargo clippy ${{ inputs.args }}

- for: actions-rust-lang/rustfmt
  is-check: true
  inputs: { manifest-path: Cargo.toml }
  steps:
    - run: cargo fmt --all --manifest-path "${{ inputs.manifest-path }}" -- --check

- for: [taiki-e/install-action, taiki-e/cache-cargo-install-action, dtolnay/install, baptiste0928/cargo-install]
  steps:
    - tool: &cargo-tools ${{ inputs.tool || inputs.crate || github.action_ref }}
      aliases: { nextest: cargo-nextest }
    - env: { TOOLS: *cargo-tools }
      run: |
        for tool in ${TOOLS//,/ }; do
          tool=${tool/#nextest/cargo-nextest}
          command -v "${tool%@*}" || cargo install --locked --root "$RUNNER_TOOL_CACHE/cargo" "${tool%@latest}"
        done
        echo "$RUNNER_TOOL_CACHE/cargo/bin" >> "$GITHUB_PATH"

- for: mozilla-actions/sccache-action
  steps:
    - export: { RUSTC_WRAPPER: "" }

# Java and Ruby

- for: [actions/setup-java, graalvm/setup-graalvm]
  outputs: { version: "${{ steps.java.outputs.version }}", path: "${{ env.JAVA_HOME }}", cache-hit: "false" }
  steps:
    - id: java
      tool: java
      version: ${{ inputs.java-version }}
      version-file: ["${{ inputs.java-version-file }}", .java-version]
    # GitHub's runners come with Maven.
    - if: hashFiles('pom.xml')
      tool: maven

- for: [gradle/actions/setup-gradle, gradle/gradle-build-action]
  is-check: true
  steps:
    - id: gradle
      if: (inputs.gradle-version && inputs.gradle-version != 'wrapper') || !hashFiles('**/gradlew')
      tool: gradle
      version: ${{ inputs.gradle-version }}
    - if: inputs.arguments
      working-directory: ${{ inputs.build-root-directory }}
      env: { ARGUMENTS: "${{ inputs.arguments }}" }
      run: ${{ steps.gradle.outcome == 'skipped' && './gradlew' || 'gradle' }} $ARGUMENTS

- for: stCarolas/setup-maven
  steps:
    - tool: maven
      version: ${{ inputs.maven-version }}

- for: [ruby/setup-ruby, ruby/setup-ruby-pkgs, actions/setup-ruby]
  inputs: { working-directory: . }
  steps:
    - tool: ruby
      version: >-
        ${{ case(inputs.ruby-version == 'ruby', 'latest',
        inputs.ruby-version == 'default' || startsWith(inputs.ruby-version, '.'), '', inputs.ruby-version) }}
      version-file:
        - ${{ inputs.working-directory }}/.ruby-version
        - ${{ inputs.working-directory }}/.tool-versions
        - ${{ inputs.working-directory }}/mise.toml
    - if: inputs.bundler-cache == 'true'
      export: { BUNDLE_PATH: "${{ runner.tool_cache }}/bundle" }
    - if: inputs.bundler-cache == 'true'
      working-directory: ${{ inputs.working-directory }}
      run: if [ -f "${BUNDLE_GEMFILE:-Gemfile}" ] || [ -f gems.rb ]; then bundle install --jobs 4; fi

# Other tools

- for: [awalsh128/cache-apt-pkgs-action, ConorMacBride/install-package]
  steps:
    - env: { PACKAGES: "${{ inputs.packages || inputs.apt }}" }
      run: apt-get install $PACKAGES

- for: lukka/get-cmake
  steps:
    - tool: cmake
      version: ${{ inputs.cmakeVersion }}
    - tool: ninja
      version: ${{ inputs.ninjaVersion }}

- for: jwlawson/actions-setup-cmake
  steps:
    - tool: cmake
      version: ${{ inputs.cmake-version }}

- for: [seanmiddleditch/gha-setup-ninja, ashutoshvarma/setup-ninja]
  steps:
    - tool: ninja

- for: hendrikmuhs/ccache-action
  inputs: { variant: ccache }
  steps:
    - tool: ${{ inputs.variant }}

- for: extractions/setup-just
  steps:
    - tool: just
      version: ${{ inputs.just-version }}

- for: [arduino/setup-task, go-task/setup-task]
  steps:
    - tool: go-task
      version: ${{ inputs.version }}

- for: crate-ci/typos
  is-check: true
  inputs: { files: . }
  steps:
    - tool: typos
      version: ${{ startsWith(github.action_ref, 'v1.') && github.action_ref || '' }}
    - run: typos ${{ inputs.files }} ${{ inputs.config && format('--config {0}', inputs.config) || '' }}

- for: ibiqlik/action-yamllint
  is-check: true
  inputs: { file_or_dir: . }
  steps:
    - tool: yamllint
    - env: { CONFIG_FILE: "${{ inputs.config_file }}", CONFIG_DATA: "${{ inputs.config_data }}" }
      run: >-
        yamllint ${CONFIG_FILE:+-c "$CONFIG_FILE"} ${CONFIG_DATA:+-d "$CONFIG_DATA"}
        ${{ inputs.strict == 'true' && '--strict' || '' }} ${{ inputs.file_or_dir }}

- for: EmbarkStudios/cargo-deny-action
  is-check: true
  inputs: { command: check, arguments: --all-features, manifest-path: Cargo.toml }
  steps:
    - tool: cargo-deny
    - run: >-
        cargo deny --manifest-path "${{ inputs.manifest-path }}" ${{ inputs.arguments }}
        ${{ inputs.command }} ${{ inputs.command-arguments }}

# Actions that run a command of the repository's

- for: [nick-fields/retry, nick-invision/retry]
  is-check: true
  steps:
    - run: ${{ inputs.command }}
      shell: ${{ inputs.shell }}

- for: [coactions/setup-xvfb, GabrielBB/xvfb-action]
  is-check: true
  steps:
    - if: inputs.run
      working-directory: ${{ inputs.working-directory }}
      run: ${{ inputs.run }}
