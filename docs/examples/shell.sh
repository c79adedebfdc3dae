#!/bin/sh
# Rates the last answer in this folder, then lists its session's ratings over raw JSON-RPC.
set -eu

afterword rate down --note "It is 4."
session=$(afterword sessions --cwd . --json | jq -r '.sessions[0].header.id')
jq -nc --arg id "$session" '{jsonrpc: "2.0", id: 1, method: "messageFeedback.list", params: {sessionId: $id}}' |
  afterword connect | jq '.result.value.items'
