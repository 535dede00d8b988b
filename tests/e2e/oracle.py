"""What docs/model.md and docs/trust.md say is served, with no code shared with the server."""

from collections import namedtuple

Offer = namedtuple("Offer", "place config time mode")
Version = namedtuple("Version", "files priority withdrawn_by")


class Oracle:
    """Each method is one command. It returns False where the server must refuse."""

    def __init__(self):
        self.clock, self.acts, self.standing, self.versions, self.direct = 0, 0, {}, {}, {}

    def current(self, bundle):
        standing = [each for each in self.versions.get(bundle, []) if not each.withdrawn_by]
        return standing[-1] if standing else Version({}, 0, set())

    def push(self, bundle, path, rows, mode, merge, priority):
        self.clock += 1
        now, versions = self.current(bundle), self.versions.setdefault(bundle, [])
        offers = {key: Offer(self.clock, *row, mode) for key, row in rows.items()}
        for key, old in now.files.get(path, {}).items():
            if mode != "replace" and rows.get(key) == (old.config, old.time):
                offers[key] = old
        files = (now.files if merge else {}) | {path: offers}
        priority = now.priority if priority is None else priority
        same = [each for each in versions if content(each.files) == content(files)]
        if now in same and priority == now.priority:
            now.files[path] = offers
        elif now in same or not any(each.withdrawn_by for each in same):
            versions.append(Version(files, priority, set()))
        else:
            return False
        return True

    def put(self, key, config, time, mode):
        self.clock += 1
        offers = self.direct.setdefault(key, [])
        if mode == "replace" or all((each.config, each.time) != (config, time) for each in offers):
            offers.append(Offer(self.clock, config, time, mode))
        return True

    def act(self, what=None):
        self.acts += 1
        self.standing[self.acts] = what
        return True

    def pin(self, key, config):
        return not self.is_revoked(key, config) and self.act(("pin", key, config))

    def revoke_winner(self, key):
        return self.winner(key) is not None and self.act(("revoke", key, self.winner(key)))

    def withdraw(self, versions):
        for each in versions:
            each.withdrawn_by.add(self.acts + 1)
        return self.act()

    def rollback(self, bundle, to):
        versions = self.versions.get(bundle, [])
        standing = [number for number, each in enumerate(versions, 1) if not each.withdrawn_by]
        return to in standing[:-1] and self.withdraw(versions[to : standing[-1]])

    def revoke_version(self, bundle, number):
        versions = self.versions.get(bundle, [])[number - 1 : number]
        return any(not each.withdrawn_by for each in versions) and self.withdraw(versions)

    def undo(self, act):
        if self.standing.pop(act, False) is False:
            return False
        for each in (version for versions in self.versions.values() for version in versions):
            each.withdrawn_by.discard(act)
        self.acts += 1
        return True

    def is_revoked(self, key, config):
        return ("revoke", key, config) in self.standing.values()

    def winner(self, key):
        for what in reversed(self.standing.values()):
            if what and what[:2] == ("pin", key) and not self.is_revoked(key, what[2]):
                return what[2]
        offers = [(0, each) for each in self.direct.get(key, [])]
        for version in map(self.current, self.versions):
            offers += [(version.priority, f[key]) for f in version.files.values() if key in f]
        offers = [each for each in offers if not self.is_revoked(key, each[1].config)]
        best, seen, top = None, set(), max((priority for priority, _ in offers), default=0)
        for each in sorted(offer for priority, offer in offers if priority == top):
            is_better = not best or not best.time or 0 < each.time < 0.95 * best.time
            is_news = each.mode == "improve" and (each.config, each.time) not in seen
            if not best or each.mode == "replace" or (is_news and is_better):
                best = each
            seen.add((each.config, each.time))
        return best and best.config


def content(files):
    return {(key, each.config, each.time) for file in files.values() for key, each in file.items()}
