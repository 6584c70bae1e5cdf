/* Picks the functions that best show a reader what a namespace is for. */
#pragma once

#include "catalog/view.h"

/*
 * Moves the main functions to the front of a selection from one namespace, best first, until their
 * identifiers take `bytes`. A main function has a short name, made of words that many of the
 * namespace's names use and that no earlier pick has.
 */
void main_tools_first(struct selection *selection, size_t bytes);
