# shellcheck shell=bash
# Sourced by ./dev. `need GROUP...` makes sure of the packages that packages.txt lists in those groups.

has_apt() {
  grep -Eqs '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

# Prints the first of the alternatives in $2 that the function $1 accepts.
first_that() {
  local choices choice
  IFS='|' read -ra choices <<<"$2"
  for choice in "${choices[@]}"; do
    if "$1" "$choice" &>/dev/null; then
      echo "$choice"
      return
    fi
  done
  return 1
}

is_installed() {
  [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1") == installed* ]]
}

is_installable() {
  [[ $(LC_ALL=C apt-cache policy "$1") == *"Candidate: "[0-9]* ]]
}

is_present() {
  case $1 in
    \<*) printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | "${CXX:-c++}" -E -x c++ - ;;
    *.so*) [[ $("${CXX:-c++}" -print-file-name="$1") == /* ]] ;;
    /*) [[ -e $1 ]] ;;
    *) command -v "$1" ;;
  esac
}

install_packages() {
  local as_root=() available=() package answer
  echo "These packages are missing: $*" >&2
  if [[ -t 0 ]]; then
    read -rp "Install them with apt-get? [Y/n] " answer
    [[ ${answer:-y} == [Yy]* ]] || fail "nothing was installed; docs/development.md shows how to use plain CMake"
  fi
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update
  for package in "$@"; do
    if answer=$(first_that is_installable "$package"); then
      available+=("$answer")
    else
      echo "This system's archive has no $package; going on without it." >&2
    fi
  done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${available[@]}"
}

need() {
  local missing=() group package sign
  while read -r group package sign; do
    [[ -n $group && " $* " == *" $group "* ]] || continue
    if has_apt; then
      first_that is_installed "$package" >/dev/null || missing+=("$package")
    else
      first_that is_present "$sign" >/dev/null || missing+=("$sign (on Debian: $package)")
    fi
  done <.ci/packages.txt
  ((${#missing[@]} > 0)) || return 0
  if has_apt; then
    install_packages "${missing[@]}"
  else
    echo "These were not found. Install them, or name their prefix in CMAKE_PREFIX_PATH:" >&2
    printf '  %s\n' "${missing[@]}" >&2
  fi
}

# need_conda LIST PREFIX makes sure that PREFIX has conda-forge's builds of the packages that .ci/LIST names.
need_conda() {
  local verb=create names
  if cmp --silent ".ci/$1" "$2/$1"; then return; fi
  if [[ -d $2/conda-meta ]]; then verb=install; fi
  mapfile -t names <".ci/$1"
  micromamba "$verb" --yes --quiet --prefix "$2" --override-channels --channel conda-forge "${names[@]}"
  cp ".ci/$1" "$2"
}

# Some tests use programs that Debian lacks. Without them they are skipped.
need_engines() {
  export RATCHET_ENGINES=${RATCHET_ENGINES:-$HOME/.cache/ratchet-engines}
  if command -v micromamba >/dev/null; then
    need_conda engines.txt "$RATCHET_ENGINES"
  elif [[ ! -d $RATCHET_ENGINES ]]; then
    echo "There is no micromamba, so the tests of Kubernetes, GCP, AWS, S3, Hydra, wheels, notebooks and the exports' readers are skipped." >&2
  fi
}
