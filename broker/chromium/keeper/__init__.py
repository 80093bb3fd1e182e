"""The keeper: one small process for each browser, which outlives the broker.

It owns Chromium's debugging pipe, and serves it on a loopback port to those who know a secret.
There is one for every session, so it imports little.
"""

# The CDP session id on the events that come from the keeper, and not from the browser.
OWN_SESSION = "keeper"
# A call whose parameters the keeper holds in memory, and repeats to the next broker as an event.
REMEMBER = "Keeper.remember"
# An event: the browser to attach to has not answered yet, and is probably asking its user.
AWAITING_CONSENT = "Keeper.awaitingConsent"
