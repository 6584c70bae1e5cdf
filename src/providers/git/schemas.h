/* What the functions of ws:git take and give, from which their declarations are made. */
#pragma once

#include "providers/module.h"

/* clang-format off */
#define STATUS_INPUT SCHEMA({"type": "object", "properties": {"dir": {"type": "string"}}})

#define STATUS_OUTPUT SCHEMA({"type": "array", "items": {                        \
    "type": "object", "required": ["path", "index", "worktree"], "properties": { \
        "path": {"type": "string"},                                              \
        "index": {"enum": [" ", "A", "M", "D"]},                                 \
        "worktree": {"enum": [" ", "A", "M", "D", "?"]}}}})

#define DIFF_INPUT SCHEMA({"type": "object", "properties": { \
    "dir": {"type": "string"},                               \
    "ref": {"type": "string"},                               \
    "to": {"type": "string"},                                \
    "paths": {"type": "array", "items": {"type": "string"}}}})

#define DIFF_OUTPUT SCHEMA({"type": "string"})

#define LOG_INPUT SCHEMA({"type": "object", "properties": { \
    "dir": {"type": "string"},                              \
    "ref": {"type": "string"},                              \
    "depth": {"type": "number"}}})

#define LOG_OUTPUT SCHEMA({"type": "array",                                                     \
    "items": {"type": "object",                                                                 \
        "required": ["oid", "message", "tree", "parent", "author", "committer"],                \
        "properties": {                                                                         \
            "oid": {"type": "string"},                                                          \
            "message": {"type": "string"},                                                      \
            "tree": {"type": "string"},                                                         \
            "parent": {"type": "array", "items": {"type": "string"}},                           \
            "author": {"$ref": "#/$defs/Person"},                                               \
            "committer": {"$ref": "#/$defs/Person"}}},                                          \
    "$defs": {"Person": {"type": "object",                                                      \
        "required": ["name", "email", "timestamp", "timezoneOffset"],                           \
        "properties": {                                                                         \
            "name": {"type": "string"},                                                         \
            "email": {"type": "string"},                                                        \
            "timestamp": {"type": "number"},                                                    \
            "timezoneOffset": {"type": "number"}}}}})

#define CLONE_INPUT SCHEMA({"type": "object", "required": ["url"], "properties": { \
    "url": {"type": "string"},                                                     \
    "dir": {"type": "string"},                                                     \
    "ref": {"type": "string"},                                                     \
    "paths": {"type": "array", "items": {"type": "string"}},                       \
    "depth": {"type": "number"},                                                   \
    "singleBranch": {"type": "boolean"},                                           \
    "noTags": {"type": "boolean"},                                                 \
    "headers": {"type": "object", "additionalProperties": {"type": "string"}}}})

#define CLONE_OUTPUT SCHEMA({"type": "null"})

#define CLI_INPUT SCHEMA({"type": "object", "required": ["argv"], "properties": { \
    "argv": {"type": "array", "items": {"type": "string"}},                       \
    "cwd": {"type": "string"},                                                    \
    "env": {"type": "object", "additionalProperties": {"type": "string"}},        \
    "stdin": {"type": "string"}}})

#define CLI_OUTPUT SCHEMA({"type": "object",                      \
    "required": ["stdout", "stderr", "exitCode"], "properties": { \
        "stdout": {"type": "string"},                             \
        "stderr": {"type": "string"},                             \
        "exitCode": {"type": "number"}}})
/* clang-format on */
