# shellcheck shell=bash
# Sourced by the other scripts. Each function is quick when there is nothing to do.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# Make .venv, and install the pinned requirements files that are named.
install_python_packages() {
  if [[ ! -x $venv/bin/pip ]]; then
    local python
    for python in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 ""; do
      "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if [[ -z $python ]]; then
      echo "Freehold needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
      exit 1
    fi
    "$python" -m venv --clear "$venv"
  fi
  local file
  for file in "$@"; do
    local installed=$venv/installed-${file//\//-}
    if ! cmp -s "$root/$file" "$installed"; then
      echo "Installing $file into .venv. This happens once." >&2
      "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --no-deps --requirement "$root/$file" >&2
      cp "$root/$file" "$installed"
    fi
  done
}

# Install Azurite and axe-core into .tools. Whatever needs them explains a missing Node.js.
install_node_packages() {
  local packages=(azurite@3.35.0 axe-core@4.14.1)
  command -v npm >/dev/null || return 0
  if [[ $(cat "$root/.tools/installed" 2>/dev/null) != "${packages[*]}" ]]; then
    echo "Installing ${packages[*]} into .tools. This happens once." >&2
    mkdir -p "$root/.tools"
    npm install --prefix "$root/.tools" --no-audit --no-fund --loglevel=error "${packages[@]}" >&2
    echo "${packages[*]}" >"$root/.tools/installed"
  fi
}

# Run pytest from the root, on the paths given or on all. The two packages are tested in the
# tutorial's project and the rest in the sample project, which takes a process each.
run_tests() {
  local argument options=() packages=() sample=()
  (($#)) || set -- tests
  for argument in "$@"; do
    local path=${argument#"$PWD"/}
    case ${path#./} in
      tests | tests/) packages+=(tests/tenants tests/storage_backends) sample+=(tests/end_to_end tests/saas) ;;
      tests/tenants* | tests/storage_backends*) packages+=("$argument") ;;
      tests/*) sample+=("$argument") ;;
      *) options+=("$argument") ;;
    esac
  done
  if [[ -z ${packages[*]-}${sample[*]-} ]]; then
    run_tests tests "$@"
    return
  fi
  local in_tutorial=(pytest --config-file=tests/tenants/pytest.ini --rootdir=.)
  if [[ -z ${sample[*]-} ]]; then
    "${in_tutorial[@]}" "$@"
  elif [[ -z ${packages[*]-} ]]; then
    pytest "$@"
  else
    local log first=0 second=0
    log=$(mktemp)
    "${in_tutorial[@]}" "${packages[@]}" ${options[@]+"${options[@]}"} | tee "$log" || first=$?
    pytest "${sample[@]}" ${options[@]+"${options[@]}"} || second=$?
    # End on the first run's summary too if it failed. 5 means that a run selected no test.
    ((first == 0 || first == 5)) || tail -n 1 "$log"
    rm "$log"
    ((first == 5)) && return "$second"
    ((first != 0 || second == 5)) && return "$first"
    return "$second"
  fi
}
