#include "catalog/thesaurus.h"

#include <pthread.h>

#define MAX_ENTRIES 2048

/* The words of a line are synonyms. Those before a > match those after it, but not the reverse. */
static const char *const lines[] = {
    /* Verbs. */
    "get, read, fetch, retrieve, view, show, see, display, load, download, inspect, print",
    "show, see, view, browse, enumerate, all, every, which, what, who, recent, history > list",
    "what, who, when, why, where, how, check, open, details, info, look up > get, read",
    "search, find, query, look up, lookup, look for, locate, discover, grep",
    "create, add, new, make, insert, register",
    "open, start, file, submit, post, publish, generate, set up, leave, put, book > create, add",
    "update, edit, modify, change, set, patch, alter, replace, amend",
    "create, add, update, edit, change, set, save, store, mark > write",
    "save, store, upload > create, update, put",
    "rename > move, title, name, update",
    "delete, remove, erase, destroy, drop, discard, clear, purge, trash, throw away",
    "run, execute, trigger, start, launch, invoke, dispatch, kick off",
    "cancel, stop, abort, kill, terminate, halt",
    "close, reopen, archive > state, status",
    "send, post, publish, share, notify",
    "reply, respond, answer",
    "copy, duplicate, clone, fork",
    "move, transfer, relocate",
    "reorder, order, sort, prioritize, reprioritize, rank",
    "subscribe, subscription, watch, follow",
    "unsubscribe, mute, ignore, unwatch, silence",
    "approve, accept, confirm",
    "reject, decline, deny, dismiss",
    "enable, disable, toggle, switch, turn",
    "ask, request",
    "navigate, visit, go, browse",
    "open, load > navigate",
    "scrape, extract > snapshot, browser",
    "remember, memorize, recall, forget, know > memory, knowledge",
    "remember, memorize > add, create, store, save",
    "recall, know > search, read",
    "forget > delete",
    "click, press, tap",
    "type, fill, enter, input",
    "compress, zip, gzip",
    "sum, add, total",
    "merge, combine, join",
    "link, connect, relate, relation, associate, attach",
    "fix, correct, tweak, adjust, revise, refresh, sync, bump, rewrite > update, edit",
    "draw, design, compose, draft, produce, build, render, share > create, generate",
    "put, archive, shift > move",
    "walk, crawl, traverse, nested, deep > recursive, tree",
    "exist, exists, stat, verify > get, info",
    "say, repeat, echo",
    "calculate, compute, count, addition, plus > sum, total",
    "allow, permit, authorize, grant",
    "assign, assignee, delegate, hand",
    "compare, diff, difference",
    "finish, complete, done, resolve",
    "schedule, book, reserve",
    "undo, revert, restore, roll back",
    "wait, sleep, pause, delay",
    "star, favorite, favourite, bookmark",
    "leak, expose > secret",

    /* Shell commands. */
    "ls > list, directory",
    "cat, head, tail > read",
    "mkdir > create, directory",
    "rm, rmdir > delete",
    "mv > move",
    "cp > copy",

    /* Nouns. */
    "directory, folder, dir",
    "repository, repo",
    "project, codebase > repository",
    "organization, org, company",
    "pull request, pr, prs, merge request, mr",
    "issue, ticket, bug",
    "task, todo, card > issue, item",
    "user, person, people, account, member, profile",
    "someone, teammate, colleague, developer, who > user, member",
    "me, myself, whoami, logged in, authenticated, current user",
    "team, group",
    "access, permission, role, collaborator",
    "comment, note, remark",
    "thread, conversation, discussion, forum",
    "message, email, mail, chat, dm",
    "notification, inbox",
    "alert, warning, finding, alarm",
    "vulnerability, vulnerable, cve, advisory, security",
    "secret, credential, password, token",
    "workflow, pipeline, ci, build, job",
    "log, output",
    "label, tag",
    "image, picture, photo, screenshot, media",
    "document, doc, page",
    "readme, json, yaml, csv, pdf, markdown, txt, script > file",
    "content, body, text, description, source",
    "database, db",
    "row, record, entry, item",
    "column, field, property, attribute",
    "event, meeting, appointment",
    "customer, client, contact",
    "payment, charge, transaction",
    "environment, env",
    "configuration, config, setting, preference",
    "information, info, details, metadata",
    "state, status",
    "error, failure, fail, exception, crash",
    "url, link, address, website",
    "web, web page, webpage, website, site > browser, url",
    "fact, observation, knowledge, memory",
    "disk, local > file, filesystem",
    "reaction, emoji, thumbs",
    "tree, structure, hierarchy",
    "child, sub, nested",
    "version, release, revision",
    "kubernetes, k8s",
    "document, readme, license, source > file, content",
    "subfolder, subdirectory > directory",
    "main, master, trunk > branch",
    "dependency, package, library",
    "key > secret, token",
    "snippet, paste, gist",
    "screen, page, mockup, ui, dashboard",
    "variant, variation, alternative",
    "color, colour",

    /* Adjectives. */
    "latest, newest, last, recent",
    "multiple, several, many, batch, bulk",
    "pending, draft, unfinished",
    "small, tiny, little",
    "size, space, large, big",
};

struct synonym {
    term term;
    uint16_t line;
    bool is_source; /* in a query, it matches the line's targets */
    bool is_target;
};

static struct synonym entries[MAX_ENTRIES];
static size_t entry_count;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void read_line(struct tokenizer *tokenizer, uint16_t line)
{
    const char *arrow = strchr(lines[line], '>');
    for (const char *at = lines[line]; *at && entry_count < MAX_ENTRIES; at += strspn(at, ",>")) {
        struct span phrase = {at, strcspn(at, ",>")};
        struct word words[2];
        size_t count = tokenizer_split(tokenizer, phrase, words, COUNT_OF(words));
        if (count)
            entries[entry_count++] = (struct synonym){
                .term = count == 1 ? words[0].stem : term_of_pair(words[0].stem, words[1].stem),
                .line = line,
                .is_source = !arrow || at < arrow,
                .is_target = !arrow || at > arrow,
            };
        at += phrase.size;
    }
}

static void read_lines(void)
{
    struct tokenizer *tokenizer = tokenizer_new();
    for (size_t line = 0; tokenizer && line < COUNT_OF(lines); line++)
        read_line(tokenizer, (uint16_t)line);
    tokenizer_free(tokenizer);
}

size_t thesaurus_find(term wanted, term *others, size_t capacity)
{
    pthread_once(&once, read_lines);
    size_t count = 0;
    for (size_t at = 0; at < entry_count; at++) {
        if (entries[at].term != wanted || !entries[at].is_source)
            continue;
        for (const struct synonym *other = entries; other < entries + entry_count; other++)
            if (other->line == entries[at].line && other->is_target && other->term != wanted &&
                count < capacity)
                others[count++] = other->term;
    }
    return count;
}
