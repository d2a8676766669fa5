#!/bin/sh
# Usage: embed.sh NAME FILE
# Prints C that defines NAME as the file's text.
set -eu
bytes=$(od -An -v -tu1 "$2")
echo "const unsigned char $1[] = {"
echo "$bytes" | sed -E 's/[0-9]+/&,/g'
echo "0};"
