"""Peers that break the protocol, against a real head on loopback; and runners, against a real worker."""

import contextlib
import json
import os
import random
import socket
import stat
import sys
from pathlib import Path

import peer
from harness import Case, main
from peer import Fixed, Socket, decode, encode
from processes import facts

STEPS = 4
VERSION = 2
FILE, FOLDER = 0, 2
PRESENCE = encode({1: VERSION, 7: b'{"ask": "presence", "worker": 1, "pid": 1}'})


def hello(worker, version=VERSION):
    machine = {1: b"stranger", 3: {1: b"cpu", 2: 1000}}
    return encode({1: version, 3: {1: {1: Fixed(worker), 2: 1, 4: 1}, 2: {2: machine}}})


def refusal(connection):
    while 2 not in (packet := decode(connection.receive())):
        pass
    return packet[2][0].decode()


class HeadCase(Case):
    """Trial 0 is held on a good worker while the peer misbehaves, and must then end undisturbed."""

    trials = 1

    def setUp(self):
        super().setUp()
        self.write(steps=STEPS, num_samples=self.trials)
        self.held = self.probe.cue("hold", step=3, trial=0)
        self.head = self.listen(workers=1)
        self.held.reached()
        self.join = json.loads((self.dir / "join.json").read_text())

    def dealer(self, options=None):
        keys = {
            peer.CURVE_SERVERKEY: self.join["head_public_key"],
            peer.CURVE_PUBLICKEY: self.join["client_public_key"],
            peer.CURVE_SECRETKEY: self.join["client_secret_key"],
        }
        return Socket(self, peer.DEALER, keys if options is None else options)

    def connect(self):
        return self.dealer().connect(self.join["address"])

    def assert_unharmed(self):
        self.held.remove()
        self.head.wait()
        trials = self.assert_completed(self.trials, STEPS)["trials"]
        self.assertEqual(len(trials[0]["attempts"]), 1)


class Strangers(HeadCase):
    def assert_shut_out(self, options):
        stranger = self.dealer(options)
        hang_ups = stranger.disconnections()
        stranger.connect(self.join["address"])
        stranger.send(hello(1))
        stranger.send(encode({1: VERSION, 7: b'{"ask": "evict", "hard": true, "seed": 1}'}))
        hang_ups.receive()
        self.assertIsNone(stranger.poll())
        self.assert_unharmed()
        self.assertNotIn("stranger", self.head.err)

    def test_closed_by_default_to_a_peer_without_curve(self):
        self.assert_shut_out({})

    def test_closed_by_default_to_a_peer_that_knows_only_the_heads_public_key(self):
        public, secret = peer.key_pair()
        head = self.join["head_public_key"]
        self.assert_shut_out(
            {peer.CURVE_SERVERKEY: head, peer.CURVE_PUBLICKEY: public, peer.CURVE_SECRETKEY: secret}
        )

    def test_closed_by_default_to_a_peer_that_knows_both_public_keys(self):
        self.assert_shut_out(
            {
                peer.CURVE_SERVERKEY: self.join["head_public_key"],
                peer.CURVE_PUBLICKEY: self.join["client_public_key"],
                peer.CURVE_SECRETKEY: peer.key_pair()[1],
            }
        )

    def test_closed_by_default_to_raw_bytes_and_to_old_versions_of_zeromq(self):
        draws = random.Random(1)
        signature = b"\xff" + bytes(8) + b"\x7f"
        curve = signature + b"\x03\x01" + b"CURVE".ljust(52, b"\0")
        frame = bytes([len(hello(1))]) + hello(1)
        zmtp_1 = b"\x01\x00" + bytes([len(hello(1)) + 1, 0]) + hello(1)
        zmtp_2 = signature + b"\x01\x05\x00\x00\x00" + frame
        openings = [zmtp_1, zmtp_2, b"GET / HTTP/1.1\r\n\r\n", curve + b"\x06" + (1 << 60).to_bytes(8, "big")]
        openings += [start + draws.randbytes(300) for start in (b"", signature, curve) for _ in range(30)]
        for opening in openings:
            with socket.create_connection(("127.0.0.1", int(self.join["address"].rpartition(":")[2]))) as raw:
                with contextlib.suppress(OSError):
                    raw.sendall(opening)
                    raw.shutdown(socket.SHUT_WR)
                    while raw.recv(4096):
                        pass
        self.assert_unharmed()
        self.assertNotIn("stranger", self.head.err)

    def test_closed_by_default_to_other_users(self):
        folder = Path(self.join["local"].removeprefix("ipc://")).parent
        modes = {self.dir / "join.json": 0o600, self.dir / "head-keys.json": 0o600, folder: 0o700}
        self.assertEqual({path: stat.S_IMODE(path.stat().st_mode) for path in modes}, modes)
        secret = json.loads((self.dir / "head-keys.json").read_text())["head_secret_key"]
        self.assertNotIn(secret, self.join.values())


class PeersWithTheKey(HeadCase):
    def test_garbage_is_refused(self):
        draws = random.Random(1)
        connection = self.connect()
        for _ in range(200):
            connection.send(b"\x07" + draws.randbytes(draws.randrange(2000)))
            self.assertIn("cannot be read", refusal(connection))
        self.assert_unharmed()

    def test_a_senseless_request_gets_an_error(self):
        connection = self.connect()
        for body in (b"", b"[" * 4000, b"[" * 100000, b'{"ask": "evict"}', b'{"ask": 1}', b'"\xff"'):
            connection.send(encode({1: VERSION, 7: body}))
            self.assertTrue(json.loads(decode(connection.receive())[8][0])["error"], body[:20])
        self.assert_unharmed()

    def test_a_huge_frame_ends_its_connection_and_takes_no_memory(self):
        def peak():
            return int(facts(self.head.pid)["VmHWM"].split()[0]) << 10

        before = peak()
        connection = self.dealer()
        hang_ups = connection.disconnections()
        connection.connect(self.join["address"]).send(bytes(65 << 20))
        hang_ups.receive()
        self.assertLess(peak() - before, 32 << 20)
        self.assert_unharmed()

    def test_a_message_of_many_parts_is_ignored(self):
        connection = self.connect()
        for count in (2, 7, 8, 20000):
            connection.send(*[hello(1)] * count)
        connection.send(PRESENCE)
        self.assertFalse(json.loads(decode(connection.receive())[8][0])["present"])
        self.assert_unharmed()

    def test_another_protocol_version_is_refused_in_plain_words(self):
        connection = self.connect()
        connection.send(hello(1, version=VERSION + 1))
        self.assertIn("use the same release", refusal(connection))
        self.assert_unharmed()


class LyingWorkers(HeadCase):
    trials = 2

    def offer(self, *entries, stream=None):
        """Joins, is given trial 1, and offers a checkpoint of it. Each entry is a path, a kind and a size."""
        self.worker = self.connect()
        self.worker.send(hello(1))
        starts = []
        while not starts:
            frame = decode(decode(self.worker.receive())[4][0])
            starts = [order for order in map(decode, frame.get(2, [])) if 4 in order]
        stamp = {1: Fixed(1), 2: 1, 3: decode(frame[1][0])[3][0], 4: 2}
        contents = {1: [dict(enumerate(entry, 1)) for entry in entries], 2: [stream] if stream else []}
        message = {1: starts[0][1][0], 6: {1: 1, 3: 1, 4: contents}}
        self.worker.send(encode({1: VERSION, 3: {1: stamp, 2: message}}))

    def assert_unharmed(self):
        self.worker.close()
        self.head.says("is lost")
        super().assert_unharmed()
        self.assertEqual(list(self.root.rglob("escaped")), [])

    def assert_refused(self, why, *entries, stream=None):
        self.offer(*entries, stream=stream)
        self.assertIn(why, refusal(self.worker))
        self.assert_unharmed()

    def test_a_path_with_two_dots_is_refused(self):
        self.assert_refused("not inside it", (b"../../../escaped", FILE, 0))

    def test_an_absolute_path_is_refused(self):
        self.assert_refused("not inside it", (os.fsencode(self.root / "escaped"), FILE, 0))

    def test_a_link_is_refused(self):
        self.assert_refused("unknown value", (b"escaped", FOLDER + 1, 0))

    def test_a_name_that_no_disk_takes_is_refused(self):
        self.assert_refused("limit", (b"n" * 300, FILE, 0))

    def test_a_small_checkpoint_that_does_not_match_its_hashes_is_refused(self):
        self.assert_refused("hashes", (b"state", FILE, 3), stream=b"abc")

    def test_a_checkpoint_that_claims_exabytes_is_only_asked_for_its_first_bytes(self):
        self.offer((b"weights", FILE, 1 << 62))
        while 5 not in (packet := decode(self.worker.receive())):
            pass
        self.assertLessEqual(decode(packet[5][0])[3][0], 1 << 20)
        self.assert_unharmed()


class OtherHeads(Case):
    def test_a_worker_says_in_plain_words_that_its_head_has_another_protocol_version(self):
        (head_public, head_secret), (public, secret) = peer.key_pair(), peer.key_pair()
        head = Socket(self, peer.ROUTER, {peer.CURVE_SERVER: 1, peer.CURVE_SECRETKEY: head_secret})
        join = {"host": "elsewhere", "local": f"ipc://{self.root}/none", "address": head.bind_to_loopback()}
        join |= {"head_public_key": head_public, "client_public_key": public, "client_secret_key": secret}
        (self.root / "join.json").write_text(json.dumps(join))
        for answer, words in ({4: {}}, "protocol version 2 and the other 3"), ({2: b"too old"}, "too old"):
            worker = self.start_worker(join=self.root / "join.json")
            route = head.receive()
            head.receive()
            head.send(route, encode({1: VERSION + 1} | answer))
            self.assertIn(words, worker.wait(1).err)
            while head.poll():
                pass


class BadRunners(Case):
    def test_a_runner_that_breaks_the_protocol_fails_only_its_trial(self):
        causes = {
            "well": None,
            "nonsense": "it is not JSON",
            "out of turn": "out of turn",
            "an endless line": "more than 4 MiB",
            "endless results": "more steps than",
            "a link": "is a link",
            "well again": None,
        }
        space = {"how": {"type": "choice", "values": list(causes)}}
        trainable = [sys.executable, str(Path(__file__).resolve().with_name("bad_runner.py"))]
        self.write(steps=1, trainable=trainable, space=space, search="grid", num_samples=None, max_failures=0)
        self.run_head()
        trials = self.status()["trials"]
        self.assertEqual(len(trials), len(causes))
        for trial in trials:
            cause = causes[trial["config"]["how"]]
            self.assertEqual(trial["state"], "failed" if cause else "completed")
            self.assertIn(cause or "", trial["error"] or "")
            self.assertEqual([attempt["worker"] for attempt in trial["attempts"]], ["w0"])
            self.assertLessEqual(trial["iteration"], 1)
        self.assert_no_orphans()


if __name__ == "__main__":
    main()
