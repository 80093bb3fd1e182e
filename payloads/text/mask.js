// Masks secrets in text before it is cut or escaped. A document is told only their lengths and
// hashes, since its process may belong to a site that must never have them.

/** @type {Api.SecretDigests | null} */
let known = null;

/** @param {Api.SecretDigests} secrets */
export function noteSecrets(secrets) {
  known = secrets.digests.length ? secrets : null;
}

/** @param {string} text @param {number} from @param {number} to @param {number} multiplier */
function hashOf(text, from, to, multiplier) {
  let hash = 0;
  for (let at = from; at < to; at++) hash = (Math.imul(hash, multiplier) + text.charCodeAt(at)) | 0;
  return hash;
}

/** A hash that rolls along the text finds each place in one pass.
 * @param {string} text @param {Api.SecretDigests["digests"]} digests all of one length
 * @param {[number, number]} multipliers */
function maskOfLength(text, digests, [first, second]) {
  const [[length]] = digests;
  const hashes = new Set(digests.map(([, hash]) => hash | 0));
  let leaving = 1;
  for (let at = 0; at < length; at++) leaving = Math.imul(leaving, first);
  let [masked, done, hash] = ["", 0, hashOf(text, 0, length, first)];
  for (let at = 0; at + length <= text.length; at++) {
    if (at >= done && hashes.has(hash)) {
      const check = hashOf(text, at, at + length, second) >>> 24;
      if (digests.some((digest) => (digest[1] | 0) === hash && digest[2] === check))
        [masked, done] = [`${masked}${text.slice(done, at)}***`, at + length];
    }
    hash =
      (Math.imul(hash, first) + text.charCodeAt(at + length) - Math.imul(leaving, text.charCodeAt(at))) | 0;
  }
  return done ? masked + text.slice(done) : text;
}

/** @param {string} text */
export function mask(text) {
  if (!known || text.length < known.digests[known.digests.length - 1][0]) return text;
  const fitting = known.digests.filter(([length]) => length <= text.length);
  // The longest come first, so that a secret inside another does not leave the rest of that showing.
  for (const digests of Map.groupBy(fitting, ([length]) => length).values())
    text = maskOfLength(text, digests, known.multipliers);
  return text;
}
