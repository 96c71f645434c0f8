#!/bin/sh
# Compiles the project and runs its tests.
set -eu

rm -rf dist
tsc
node --test --test-reporter=spec dist/test/*.test.js
