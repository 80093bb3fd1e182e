// Lets a long list of words be written as one string.

/** Returns the set of the words that white space separates. @param {string} list */
export const setOf = (list) => new Set(list.split(/\s+/));
