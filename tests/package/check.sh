#!/usr/bin/env bash
# usage: check.sh find_package|fetch_content|debian SOURCE_DIR BUILD_DIR [CMAKE_OPTION...]
# Builds and runs project/ against Ratchet, as a user would.
set -euxo pipefail

way=$1 source=$2 build=$3 options=("${@:4}")
work=$build/tests/package/$way
rm -rf "$work"
mkdir -p "$work"
cd "$work"

without_libraries=(--no-warn-unused-cli -DCMAKE_IGNORE_PATH=/usr/include)
for package in Boost Catch2 CLI11 cppzmq Eigen3 fmt Protobuf SQLite3 Torch yaml-cpp; do
  without_libraries+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
done

configure() {
  cmake -S "$source/tests/package/project" "${options[@]}" "$@"
}

expect() {
  local output
  output=$("${@:2}")
  [[ $output == *"$1"* ]]
}

build_and_run() {
  cmake --build outside
  echo '{"x": 5}' >config.json
  expect '"height":4,' outside/parabola --config config.json
}

find_package() {
  cmake --install "$build" --prefix installed
  mv installed "moved here" # an installation names no path of its own
  local prefix="$work/moved here"
  if grep -rE '#include <(boost|google|zmq|sqlite|Eigen|nlohmann)' "$prefix/include"; then exit 1; fi
  expect Trainable env PYTHONPATH="$prefix/share/ratchet/python" python3 -c 'import ratchet; print(ratchet.Trainable)'
  diff -r --exclude __pycache__ "$source/trainable/python" "$prefix/share/ratchet/python"

  configure -B outside "${without_libraries[@]}" -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON \
    -DCMAKE_PREFIX_PATH="$prefix" -DWITH_SEARCH=ON
  build_and_run
  expect "1 8" outside/planner
  expect '{"x":3} 2' outside/inside "$source/tests/package/project/parabola.yaml"

  if [[ -e $build/bin/ratchet ]]; then
    cp "$source/tests/package/project/parabola.yaml" outside/
    "$prefix/bin/ratchet" run outside/parabola.yaml --dir results
    "$prefix/bin/ratchet" best results --json | python3 -c 'import json, sys; assert json.load(sys.stdin)["config"] == {"x": 3}'
  fi
}

fetch_content() {
  # A repository of the files as they are now, committed or not.
  git init --quiet --initial-branch=main origin
  cp -r "$source"/{CMakeLists.txt,cmake,trainable,search,schedulers,cluster,tuner} origin/
  git -C origin add .
  git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet -m Snapshot

  configure -B outside "${without_libraries[@]}" -DRATCHET_URL="file://$work/origin"
  build_and_run

  # Where the other libraries are installed, their targets exist. Building them again would prove little.
  configure -B everything -DRATCHET_URL="file://$work/origin" -DWITH_SEARCH=ON
  if [[ -n ${RATCHET_TEST_SLOW:-} ]]; then
    cmake --build everything --target inside
    expect '{"x":3} 2' everything/inside "$source/tests/package/project/parabola.yaml"
  fi
}

debian() {
  command -v dpkg-shlibdeps || exit 77
  # The package is for builds against the system's own libraries.
  if ldd "$build/bin/ratchet" | grep -F '=> /' | grep -Ev '=> (/usr)?/lib'; then exit 77; fi
  cpack --config "$build/CPackConfig.cmake" -B .
  dpkg-deb --extract ratchet_*.deb root

  # Every library that it loads comes from a package that it depends on.
  local depends library owner
  depends=" $(dpkg-deb --field ratchet_*.deb Depends | tr , ' ') "
  for library in $(objdump -p root/usr/bin/ratchet root/usr/lib*/libratchet_tuner.so | awk '$1 == "NEEDED" {print $2}' | sort -u); do
    owner=$(dpkg-query --search "*/$(uname -m)-linux-gnu/$library" | sed 's/:.*//;q')
    [[ $depends == *" $owner "* ]]
  done

  [[ -s root/usr/share/bash-completion/completions/ratchet && -s root/usr/share/zsh/vendor-completions/_ratchet ]]
  [[ -s root/usr/share/fish/vendor_completions.d/ratchet.fish && -s root/usr/include/ratchet/tune.hpp ]]
  root/usr/bin/ratchet init --python project
  expect "reproduce the next steps" root/usr/bin/ratchet validate project/tune.yaml
  diff -r --exclude __pycache__ "$source/trainable/python" root/usr/share/ratchet/python
  expect "value=3" env PYTHONPATH=root/usr/share/ratchet/python /usr/bin/python3 -c \
    'import ratchet; print(ratchet.tune(lambda config: 3, metric="loss", mode="min").best)'
}

"$way"
rm -rf "$work"
