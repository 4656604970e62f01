#!/bin/sh
# Refuses the pushes that GitHub refuses. The server sets the FAKE_ variables.
set -eu

while read -r _ new ref; do
    if [ "$FAKE_REJECT_PUSHES" = true ]; then
        echo "error: GH013: Repository rule violations found for $ref." >&2
        exit 1
    fi
    # An ID of all zeros deletes the ref.
    case "$new" in *[!0]*) ;; *) continue ;; esac
    if [ "$FAKE_MAY_WRITE_WORKFLOWS" = false ]; then
        workflow=$(git log -m --full-history --format= --name-only "$new" --not --all \
            -- .github/workflows | head -n 1)
        if [ -n "$workflow" ]; then
            echo "refusing to allow $FAKE_CALLER to create or update workflow \`$workflow\` without $FAKE_WORKFLOW_RIGHT" >&2
            exit 1
        fi
    fi
done
