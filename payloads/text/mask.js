// Masks secrets in text before it is cut or escaped. A document is told only their lengths and
// hashes, since its process may belong to a site that must never have them.
//
// Each digest is a secret's length, its hash by the first multiplier, and the top byte of its hash by the
// second. The digests are sorted with the longest first.

/** @type {Api.SecretDigests | null} */
let knownSecrets = null;

/** Stores the lengths and hashes of the secrets to mask. @param {Api.SecretDigests} secrets */
export function noteSecrets(secrets) {
  knownSecrets = secrets.digests.length ? secrets : null;
}

/** Returns the 32-bit polynomial hash of a slice of text.
 * @param {string} text @param {number} from @param {number} to @param {number} multiplier */
function hashOf(text, from, to, multiplier) {
  let hash = 0;
  for (let at = from; at < to; at++) hash = (Math.imul(hash, multiplier) + text.charCodeAt(at)) | 0;
  return hash;
}

/** Masks the secrets of one length. A rolling hash finds them in one pass, and a second hash confirms each.
 * @param {string} text @param {Api.SecretDigests["digests"]} digests all of one length
 * @param {[number, number]} multipliers */
function maskOfLength(text, digests, [first, second]) {
  const [[length]] = digests;
  const hashes = new Set(digests.map(([, hash]) => hash | 0));
  let outgoingFactor = 1;
  for (let at = 0; at < length; at++) outgoingFactor = Math.imul(outgoingFactor, first);
  let masked = "";
  let copiedUpTo = 0;
  let hash = hashOf(text, 0, length, first);
  for (let at = 0; at + length <= text.length; at++) {
    if (at >= copiedUpTo && hashes.has(hash)) {
      const check = hashOf(text, at, at + length, second) >>> 24;
      if (digests.some((digest) => (digest[1] | 0) === hash && digest[2] === check)) {
        masked += `${text.slice(copiedUpTo, at)}***`;
        copiedUpTo = at + length;
      }
    }
    hash =
      (Math.imul(hash, first) +
        text.charCodeAt(at + length) -
        Math.imul(outgoingFactor, text.charCodeAt(at))) |
      0;
  }
  return copiedUpTo ? masked + text.slice(copiedUpTo) : text;
}

/** Replaces each known secret in a text with `***`. @param {string} text */
export function mask(text) {
  if (!knownSecrets || text.length < knownSecrets.digests[knownSecrets.digests.length - 1][0]) return text;
  const fitting = knownSecrets.digests.filter(([length]) => length <= text.length);
  // The longest come first, so that a secret inside another does not leave the rest of that showing.
  for (const digests of Map.groupBy(fitting, ([length]) => length).values())
    text = maskOfLength(text, digests, knownSecrets.multipliers);
  return text;
}
