"""The rounds for several processes: first each of their own kinds once, then among the others."""

from faults.campaign import Campaign, Deck
from faults.cluster_kinds import FALLS, KILLS, LOST_ANSWERS, RESTARTS, SHORT_FREEZES
from faults.kinds import GENERAL

EACH_KIND_ONCE = len(FALLS | RESTARTS | SHORT_FREEZES | LOST_ANSWERS)
# A kill is aimed here, and a process keeps nothing on its disk.
_AS_FOR_ONE = {name: GENERAL[name] for name in GENERAL.keys() - {"kill -9", "full disk"}}
_RESTART_EVERY = 5


class ClusterCampaign(Campaign):
    def __init__(self, office, seed):
        super().__init__(office, seed)
        self._falls, self._restarts, self._freezes, self._answers = (
            Deck(kinds, self._dice) for kinds in (FALLS, RESTARTS, SHORT_FREEZES, LOST_ANSWERS)
        )
        self._all_falls = Deck(FALLS | KILLS, self._dice)
        self._general = Deck(dict(sorted(_AS_FOR_ONE.items())), self._dice)

    def _plan(self, number, most):
        wanted = self._first_slots() or self._slots(number)
        return [(deck, deck.deal(), account) for deck, account in wanted[:most]]

    def _first_slots(self):
        """Two processes fall at once, but for the first, whose takeover is timed."""

        def unseen(deck, most):
            return [(deck, None)] * min(most, len(deck.kinds.keys() - self.counts.keys()))

        falls = unseen(self._falls, 2 if self.counts else 1)
        lesser = unseen(self._freezes, 1) + unseen(self._answers, 2)
        # A process that is frozen or dead cannot say that the database is away.
        return falls + lesser or unseen(self._restarts, 2)

    def _slots(self, number):
        accounts = self._dice.sample(self._office.accounts, len(self._office.accounts))
        slots = [(self._answers, None)] * 3 + [(self._outgoing, it) for it in accounts[:4]]
        if number % _RESTART_EVERY == 0:
            return [(self._restarts, None), *slots]
        slots = [(self._all_falls, None), (self._freezes, None), *slots]
        if number % 2:
            slots += [(self._general, None)] + [(self._incoming, it) for it in accounts[4:]]
        return slots

    def _scene(self, plan):
        scene = super()._scene(plan)
        hindering = (self._falls, self._all_falls, self._general, self._incoming)
        scene.is_calm = sum(deck in hindering for deck, *_ in plan) == 1
        return scene
