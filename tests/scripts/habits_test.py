"""Real processes that save, print and end as people's scripts do."""

import contextlib
import os
import signal
from pathlib import Path

from harness import X, ends, main
from processes import matching, wait_for
from script_case import NUMBERED, PRINTS, PROMOTE, ScriptCase

RESULTS = {
    "reports": ('ratchet.report({"loss": abs(x - 3), "x": x})', {}),
    "prints": ('print(f"val_loss={abs(x - 3)} x={x}")', {"metrics": PRINTS | {"x": r"x=(\d+)"}}),
}

NEVER_RESUMES = """
import os, pathlib, random, signal, ratchet
for x in range(1, 7):
    if x == 4 and not os.path.exists("mark"):
        pathlib.Path("mark").touch(); os.kill(os.getpid(), signal.SIGTERM)
    SAVE
    ratchet.report({"loss": 7 - x + random.random() / 2})
"""


class Saves(ScriptCase):
    def each_way(self, loop, words="", **settings):
        """`loop` is the body of an epoch, in which RESULT stands for reporting or for printing."""
        for way, (result, keys) in RESULTS.items():
            body = 'save("lr 0.1", "run.dat")\nfor x in range(stored() + 1, 9):\n    ' + loop.replace(
                "RESULT", result
            )
            self.dir = self.root / way
            self.script(body, words, **keys, **settings)
            (self.project / "mark").unlink(missing_ok=True)
            yield

    def kill_at(self, checkpoint_iteration, expect=0):
        head = self.start_head()
        self.wait_for_hold()
        self.wait_for_trial(checkpoint_iteration=checkpoint_iteration)
        self.ratchet("kill-random-node", self.dir, "--hard")
        return head.wait(expect=expect)

    def assert_right(self, loop, words=""):
        for _ in self.each_way(loop + "; x == 5 and preempt_once()", words):
            self.run_head()
            self.assertEqual((self.history("x"), self.best_model()), ([*range(1, 9)], "3"))
            self.assertEqual(ends(self.trial()), ["notice", "finished"])

    def test_it_saves_after_its_result_beside_a_growing_log(self):
        self.assert_right('time.sleep(0.2); RESULT; print(x, file=open(folder / "curve", "a")); save(x)')

    def test_it_validates_every_other_epoch_and_saves_after_each(self):
        for seconds, last in ((0.2, 6), (0.2, 2)):
            body = f"""
                for x in range(stored() + 1, 9):
                    time.sleep({seconds})
                    x % 2 or print(f"epoch {{x}} val_loss={{1 / x}}")
                    save(x)
                """
            self.script(body, metrics=PRINTS | {"training_iteration": r"epoch (\d+)"})
            self.run_head("--fresh", "--set", f"stop.training_iteration={last}")
            self.assertEqual(int(self.best_model()), last)

    def test_very_short_epochs_between_results_give_no_other_epoch_s_model(self):
        body = """
            for x in range(stored() + 1, 13):
                time.sleep(0.02)
                x % 2 or print(f"epoch {x} val_loss={abs(x - 4)}", flush=True)
                save(x)
            """
        self.script(body, metrics=NUMBERED)
        self.run_head()
        self.assertEqual(int(self.best_model()), self.best()["iteration"])

    def test_it_sets_the_mode_of_its_save_just_before_its_result_as_lightning_does(self):
        self.script(
            """
            for x in range(stored() + 1, 7):
                x == 4 and preempt_once()
                time.sleep(0.4)
                save(x, "next")
                os.replace(folder / "next", folder / "x")
                time.sleep(0.04)
                (folder / "x").chmod(0o400 if x % 2 else 0o440)
                print(f"val_loss={abs(x - 4)}")
            """,
            metrics=PRINTS,
        )
        self.run_head()
        self.assertEqual((self.history(), self.best_model()), ([3, 2, 1, 0, 1, 2], "4"))
        self.assertEqual((Path(self.best()["checkpoint"]) / "x").stat().st_mode & 0o777, 0o440)

    def test_it_evaluates_for_longer_than_it_trains(self):
        self.assert_right("time.sleep(0.1); save(x); time.sleep(0.3); RESULT; time.sleep(0.05)")

    def test_it_skips_its_first_save_as_xgboost_does(self):
        self.assert_right("time.sleep(0.4); x > 1 and save(x); RESULT")

    def test_a_save_after_its_last_result_shows_that_it_has_not_skipped_its_first(self):
        body = """
            time.sleep(0.2)
            for x in range(1, 9):
                print(f"val_loss={abs(x - 3)}"); time.sleep(0.15); save(x)
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual(self.best_model(), "3")

    def test_each_run_has_its_own_order_of_callbacks_as_in_xgboost(self):
        cases = (
            (True, 5, 0),
            (False, 5, 0),
            (True, 2, 0),
            (True, 4, 0.04),
            (True, 4, 0.15),
            (False, 4, 0.04),
        )
        for saves_first, preempted_at, pause in cases:
            body = f"""
                start = stored() + 1
                before = (start == 1) == {saves_first}
                for x in range(start, 11):
                    time.sleep(0.4)
                    before and x > start and save(str(x).ljust(5000))
                    print(f"val_loss={{abs(x - 8)}}")
                    not before and x > start and (time.sleep({pause}), save(str(x).ljust(5000)))
                    x == {preempted_at} and (time.sleep(0.2), preempt_once())
                """
            self.script(body, metrics=PRINTS)
            (self.project / "mark").unlink(missing_ok=True)
            self.run_head("--fresh")
            self.assertEqual(self.history(), [abs(x - 8) for x in range(1, 11)])
            self.assertEqual(int(self.best_model()), 8)
            self.assertEqual(self.trial()["attempts"][1]["from_iteration"], preempted_at)

    def test_it_saves_only_at_its_end_and_may_go_back_to_its_best_weights(self):
        body = """
            for x in range(1, 7):
                time.sleep(0.05); print(f"val_loss={abs(x - 3)}")
            """
        self.script(body + "save(6)", metrics=PRINTS)
        self.run_head()
        self.assertEqual((self.best()["checkpoint_value"], self.best_model()), (3, "6"))
        (self.project / "stopping.py").write_text("stopper = dict(restore_best_weights=True)")
        self.script(body + "import stopping; save(3)", metrics=PRINTS)
        self.assertIn("`saved: best` if it goes back", self.run_head("--fresh", expect=1).err)
        self.run_head("--fresh", "--set", "mode=max", expect=1)  # though its last result is its best
        self.run_head("--fresh", "--set", "checkpoint.saved=best")
        best = self.best()
        self.assertEqual((best["value"], best["checkpoint_value"], self.best_model()), (0, None, "3"))

    def test_it_is_asked_which_weights_it_saves_unless_its_code_shows_that(self):
        body = """
            best = 9
            for x in range(1, 7):
                time.sleep(0.05); print(f"val_loss={abs(x - 3)}")
                if abs(x - 3) < best: best, KEPT = abs(x - 3), VALUE
            """
        last, of_best = (3, 3, "6"), (0, None, "3")
        for kept, value, ending, saved, answer in [
            ("best_model", "x", "save(best_model)", "auto", None),
            ("best_model", "x", "save(x)", "auto", None),
            ("champion", "x", "save(champion)", "auto", None),
            ("champion", "x", "save(champion)", "best", of_best),
            ("best_model", "x", "0 and save(best_model); save(x)", "after", last),
            ("waited", "0", "sys.stderr.write(str(best)); summary = best; save(x)", "auto", last),
        ]:
            with self.subTest(ending, saved=saved):
                text = body.replace("KEPT", kept).replace("VALUE", value) + ending
                self.script(text, metrics=PRINTS, checkpoint={"saved": saved})
                run = self.run_head("--fresh", expect=0 if answer else 1)
                if answer is None:
                    self.assertIn("`saved: best` if it goes back", run.err)
                    continue
                best = self.best()
                self.assertEqual((best["value"], best["checkpoint_value"], self.best_model()), answer)

    def test_an_installed_program_saves_only_at_its_end(self):
        self.script(
            """
            for x in range(1, 7):
                time.sleep(0.05); print(f"val_loss={abs(x - int(sys.argv[1]))}")
            save(sys.argv[2])
            """
        )
        installed = self.root / "site-packages"
        installed.mkdir()
        (self.project / "train.py").rename(installed / "trainer.py")

        def run(words, checkpoint, expect=0):
            self.script(
                "",
                command=f"PYTHONPATH={installed}:$PYTHONPATH python3 -m trainer {words}",
                metrics=PRINTS,
                checkpoint=checkpoint,
            )
            return self.run_head("--fresh", expect=expect)

        self.assertIn("`saved: best` if it goes back", run("3 3", None, expect=1).err)
        for words, checkpoint, answer in [
            ("3 3", {"saved": "best"}, (0, None, "3")),
            ("3 6", {"saved": "after"}, (3, 3, "6")),
            ("6 6", None, (0, 0, "6")),
        ]:
            run(words, checkpoint)
            best = self.best()
            self.assertEqual((best["value"], best["checkpoint_value"], self.best_model()), answer)

    def test_an_installed_library_may_go_back_to_the_best_weights(self):
        library = """
def fit(show):
    for x in range(1, 7):
        show(abs(x - 3))
    return WEIGHTS
"""
        script = "import time, ratchet, wizard\n" + (
            "x = wizard.fit(lambda loss: (time.sleep(0.05), print(f'val_loss={loss}')))\n"
            "(ratchet.checkpoint_dir() / 'x').write_text(str(x))"
        )
        installed = self.root / "site-packages"
        installed.mkdir()
        (installed / "wizard.py").write_text(library.replace("WEIGHTS", "3"))
        self.script("", command=f"PYTHONPATH={installed}:$PYTHONPATH python3 train.py", metrics=PRINTS)
        (self.project / "train.py").write_text(script)
        self.assertIn("`saved: best` if it goes back", self.run_head(expect=1).err)
        (installed / "wizard.py").unlink()
        (self.project / "wizard.py").write_text(library.replace("WEIGHTS", "x"))  # which can be read
        self.run_head("--fresh")
        self.assertEqual((self.best()["checkpoint_value"], self.best_model()), (3, "6"))

    def test_it_is_asked_for_labels_if_its_loop_may_not_start_at_its_iteration(self):
        for use in ("random.seed(ratchet.iteration())", "from ratchet import iteration as done; done()"):
            with self.subTest(use):
                self.script("")
                (self.project / "mark").unlink(missing_ok=True)
                saving = use + '; (ratchet.checkpoint_dir() / "x").write_text(str(x))'
                (self.project / "train.py").write_text(NEVER_RESUMES.replace("SAVE", saving))
                self.assertIn("report its own count", self.run_head("--fresh", expect=1).err)

    def test_a_metric_may_be_named_after_ratchet(self):
        self.script('ratchet.report({"loss": ratchet.iteration(), "ratchet:teeth": 12})')
        self.run_head()
        self.assertEqual(
            (self.history("ratchet:teeth"), self.history("ratchet:knows_iteration")), ([12], [None])
        )

    def test_it_reports_noisy_results_and_never_resumes(self):
        for saving in (
            '(ratchet.checkpoint_dir() / "x").write_text(str(x))',
            '(ratchet.checkpoint_dir() / f"m{ratchet.iteration()}").write_text(str(x))',
            'print("after", ratchet.iteration())',
            "pass  # resume from ratchet.iteration() some day",
        ):
            with self.subTest(saving):
                self.script("")
                (self.project / "mark").unlink(missing_ok=True)
                (self.project / "train.py").write_text(NEVER_RESUMES.replace("SAVE", saving))
                self.run_head("--fresh")
                self.assertEqual([int(loss) for loss in self.history()], [6, 5, 4, 3, 2, 1])
                self.assertEqual(self.trial()["preemptions"], 1)

    def test_it_says_that_it_has_saved_inside_an_iteration(self):
        self.script(
            """
            for x in range(stored() + 1, 13):
                with open(project / "ledger", "a") as ledger:
                    print(x, file=ledger)
                if x in (3, 11) and once(f"mark-{x}"):
                    hold(lambda: False)
                save(x)
                ratchet._script.tell_saved() if x % 4 else ratchet.report({"loss": abs(x - 8)})
            """
        )

        def copies():
            with contextlib.suppress(FileNotFoundError):  # one has just been pruned
                return [file.read_text() for file in matching(self.dir, "trials/0/checkpoints/*/x")]
            return []

        head = self.start_head()
        for saved in ("2", "10"):
            self.wait_for_hold()
            (self.project / "holding").unlink()
            wait_for(lambda: saved in copies(), "the copy")
            self.ratchet("kill-random-node", self.dir, "--hard")
        head.wait()
        self.assertEqual((self.history(), self.best_model()), ([4, 0, 4], "8"))
        self.assertLessEqual(len((self.project / "ledger").read_text().split()), 12 + 2 * 2)

    def test_it_prints_only_its_last_epoch_and_keeps_only_its_best(self):
        body = """
            for x in range(1, 7):
                time.sleep(0.2)
                x <= 3 and (save(x, f"epoch={x}.ckpt"), (folder / f"epoch={x - 1}.ckpt").unlink(True))
            print("val_loss=3")
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual((self.best()["checkpoint_value"], self.best_model("epoch=3.ckpt")), (None, "3"))

    def test_it_saves_every_second_epoch_before_a_long_evaluation(self):
        body = """
            for x in range(1, 9):
                time.sleep(0.08); x % 2 or save(x); time.sleep(0.7); print(f"val_loss={abs(x - 4)}")
            """
        self.script(body, metrics=PRINTS)
        self.assertIn("checkpoint: {saved: before}", self.run_head(expect=1).err)

    def test_it_evaluates_its_restored_model_before_it_trains(self):
        body = """
            print(f"epoch {stored()} val_loss={abs(stored() - 4)}")
            for x in range(stored() + 1, 7):
                compute(0.5); save(x); print(f"epoch {x} val_loss={abs(x - 4)}")
                x == 4 and (time.sleep(0.2), preempt_once())
            """
        for metrics in (NUMBERED, PRINTS):
            self.script(body, metrics=metrics)
            (self.project / "mark").unlink(missing_ok=True)
            self.run_head("--fresh")
            self.assertEqual((self.history(), self.best_model()), ([4, 3, 2, 1, 0, 1, 2], "4"))

    def test_it_evaluates_first_and_then_waits_for_a_training_elsewhere(self):
        body = """
            print("val_loss=9")
            for x in range(1, 9):
                time.sleep(0.5); save(x); print(f"val_loss={abs(x - 3)}")
            """
        settings = {"metrics": PRINTS, "stop": {"training_iteration": 6}}
        self.script(body, **settings)
        # If Python takes as long to start as a training does, the script shows that it saves last thing.
        if (head := self.run_head(expect=None)).status != 0:
            self.assertIn("checkpoint: {saved: before}", head.err)
            self.script(body, checkpoint={"saved": "before"}, **settings)
            self.run_head("--fresh")
        self.assertEqual(self.best_model(), "3")

    def test_its_output_passes_through_a_pipe(self):
        self.assert_right("time.sleep(0.4); RESULT; save(x)", "| tee -i copy.log")

    def test_it_tests_a_new_best_for_long_before_it_saves_that(self):
        loop = 'time.sleep(0.2); save(x); RESULT; x <= 3 and (time.sleep(0.4), save(x, "best"))'
        for _ in self.each_way(loop):
            self.run_head()
            self.assertEqual((self.best_model(), self.best_model("best")), ("3", "3"))

    def test_it_reads_its_best_model_only_for_the_score(self):
        body = """
            stored("best")
            for x in range(stored() + 1, 8):
                time.sleep(0.1); save(x, "best"); x % 3 or save(x); print(f"val_loss={10 - x}")
                x == 5 and once() and hold()
            """
        self.script(body, metrics=PRINTS)
        self.kill_at(5)
        self.assertEqual(self.history(), [*range(9, 2, -1)])

    def test_it_goes_on_with_its_second_fold(self):
        body = """
            for x in range(stored() + 1, 7):
                time.sleep(0.1); save(x); print(f"epoch {(x - 1) % 3 + 1} val_loss={x}")
                x == 3 and once() and hold()
            """
        self.script(body, metrics=NUMBERED)
        self.kill_at(3)
        self.assertEqual(self.history(), [*range(1, 7)])

    def test_it_saves_before_it_trains_and_a_restore_shows_that(self):
        body = """
            for x in range(stored(), 7):
                save(x); time.sleep(0.3); ratchet.report({"loss": x + 1})
                x == 3 and once() and (save(4), hold())
            """
        self.script(body)
        self.assertIn("checkpoint: {saved: before}", self.kill_at(4, expect=1).err)

    def test_it_only_waits_after_its_save_and_its_code_shows_that(self):
        for _ in self.each_way("save(x); time.sleep(0.15); RESULT"):
            self.run_head()
            self.assertEqual(self.best_model(), "3")

    def test_a_save_in_the_background_is_never_another_result_s_model(self):
        body = """
            import threading
            def later(x):
                SAVE
            for x in range(1, 9):
                time.sleep(0.3); print(f"val_loss={abs(x - 4)}")
                x > 1 and (x % 2 == 0 or PLAIN) and thread.join()
                thread = THREAD; thread.start()
            """
        renames = 'f = open(folder / "next", "w"); time.sleep(0.5); f.write(str(x)); f.close(); '
        renames += 'os.replace(folder / "next", folder / "x")'
        for saving, thread, model in (
            ("time.sleep(0.05); save(x)", "threading.Thread(target=later, args=[x])", "4"),
            ("time.sleep(0.5); save(x)", "threading.Thread(target=later, args=[x])", "8"),
            ("x % 2 or (time.sleep(0.8), save(x))", "threading.Thread(target=later, args=[x])", "8"),
            ("time.sleep(0.05 if x < 4 else 0.55); save(x)", "threading.Thread(target=later, args=[x])", "8"),
            (renames, "threading.Thread(None, later, None, [x])", "8"),
        ):
            with self.subTest(saving):
                text = body.replace("SAVE", saving).replace("THREAD", thread)
                self.script(text.replace("PLAIN", str("%" not in saving)), metrics=PRINTS)
                self.run_head("--fresh")
                self.assertEqual(
                    (self.best_model(), self.best()["checkpoint_iteration"]), (model, int(model))
                )

    def test_a_late_save_that_lands_in_step_with_its_period_is_no_result_s_model(self):
        body = """
            import threading
            def later(x):
                time.sleep(1); save(x)
            for x in range(1, 13):
                time.sleep(0.4); print(f"val_loss={abs(x - 6)}")
                x % 3 == 1 and threading.Thread(target=later, args=[x]).start()
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual((self.best_model(), self.best()["checkpoint_value"]), ("10", None))

    def test_its_thread_saves_now_just_before_its_line_and_now_just_after(self):
        body = """
            import threading
            for x in range(1, 9):
                time.sleep(0.5)
                thread = threading.Thread(target=save, args=[x])
                x in (2, 3, 6) and (thread.start(), thread.join())
                print(f"val_loss={abs(x - 3)}")
                x in (2, 3, 6) or thread.start()
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual(self.best_model(), "3")

    def test_its_curve_is_flat_just_after_the_checkpoint_that_it_goes_on_from(self):
        body = """
            for x in range(stored() + 1, 9):
                time.sleep(0.3); SAVE; print(f"val_loss={4 if x == 5 else x}")
                x == 4 and (time.sleep(0.1), preempt_once())
            """
        for saving in ("x % 2 or save(x)", "save(x) if x <= (best := 4) else 0"):
            self.script(body.replace("SAVE", saving), metrics=PRINTS)
            (self.project / "mark").unlink(missing_ok=True)
            self.run_head("--fresh")
            self.assertEqual(self.history(), [1, 2, 3, 4, 4, 6, 7, 8])

    def test_it_evaluates_a_restored_model_and_saves_only_every_other_epoch(self):
        body = """
            stored() and print(f"val_loss={stored()}\\nSaved the test, val_loss={stored()}")
            for x in range(stored() + 1, 7):
                time.sleep(0.3); x % 2 or save(x); print(f"COUNT val_loss={x}")
                x == 4 and (time.sleep(0.1), preempt_once())
            """
        self.script(body.replace("COUNT", "epoch {x}"), metrics=PRINTS)
        self.run_head()
        self.assertEqual(self.history(), [*range(1, 7)])
        (self.project / "mark").unlink()
        self.script(body, metrics=PRINTS)
        self.assertIn("evaluated that model again", self.run_head("--fresh", expect=1).err)

    def test_another_file_that_is_renamed_late_costs_no_checkpoint(self):
        body = """
            for x in range(1, 7):
                with open(folder / "part", "w") as guesses:
                    time.sleep(0.2); save(x, "model.pt"); print(f"val_loss={abs(x - 3)}")
                    time.sleep(0.05); guesses.write(str(x))
                os.replace(folder / "part", folder / "guesses")
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual(self.best_model("model.pt"), "3")

    def test_it_saves_before_it_trains_and_is_asked_about_that_when_it_ends_unrestored(self):
        loops = {
            "is stopped": ("save(0)", "compute(0.15); RESULT; save(x)", {"stop": {"training_iteration": 5}}),
            "saves first in its loop": ("", "save(x - 1); compute(0.15); RESULT", {}),
            "only waits": ("w = 0", "save(w); time.sleep(0.15); w += 1; RESULT", {}),
        }
        for name, (start, loop, settings) in loops.items():
            for way, (result, keys) in RESULTS.items():
                with self.subTest(f"{name}, {way}"):
                    body = f"{start}\nfor x in range(1, 9):\n    {loop.replace('RESULT', result)}"
                    self.script(body, **keys, **settings)
                    self.assertIn("`saved: after`", self.run_head("--fresh", expect=1).err)
                    self.script(body, checkpoint={"saved": "after"}, **keys, **settings)
                    self.run_head("--fresh")
                    self.assertEqual(self.best_model(), "3")

    def test_it_saves_every_7_steps_and_evaluates_every_5(self):
        body = """
            for x in range(1, 26):
                time.sleep(0.15); x % 5 or print(f"val_loss={abs(x - 20)}"); x % 7 or save(x)
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual(self.history(), [15, 10, 5, 0, 5])
        self.assertIsNone(self.best()["checkpoint_value"])

    def test_its_output_passes_through_grep(self):
        self.assert_right("time.sleep(0.4); save(x); RESULT; print('saved')", "| grep -v Warning")

    def test_results_that_were_lost_in_its_buffer_stop_the_run(self):
        body = """
            out = open(1, "w", buffering=4096)
            for x in range(stored() + 1, 9):
                time.sleep(0.2); save(x); print(f"val_loss={x}", file=out)
                x == 5 and once() and hold()
            out.flush()
            """
        self.script(body, metrics=PRINTS)
        self.assertIn("holds its output back", self.kill_at(0, expect=1).err)

    def test_a_log_that_stays_open_is_no_state(self):
        body = """
            log = open(folder / "curve", "a")
            for x in range(stored() + 1, 8):
                time.sleep(0.2); x % 3 or save(x); ratchet.report({"loss": x})
                print(x, file=log, flush=True); preempt_once()
            """
        self.script(body)
        self.run_head()
        self.assertEqual(self.history(), [*range(1, 8)])

    def test_its_iterations_take_no_time(self):
        for loop in ("RESULT; save(x)", "save(x); RESULT"):
            for _ in self.each_way(loop, checkpoint={"keep": 8}):
                self.run_head("--fresh")
                states = {path.parent.name: path.read_text() for path in self.dir.glob("trials/0/*/*/x")}
                self.assertEqual([*states], [*states.values()])
                self.assertLessEqual({"3", "8"}, {*states})

    def test_it_saves_slowly_and_is_paused(self):
        loop = 'time.sleep(0.1); assert stored("y") == x - 1; RESULT; save(x); time.sleep(0.15); save(x, "y")'
        for _ in self.each_way(
            loop, space=X, num_samples=3, scheduler=PROMOTE, stop={"training_iteration": 4}
        ):
            self.run_head()
            self.assertEqual([r["iteration"] for r in self.results()], self.history("x"))
            self.assertEqual((self.best_model(), self.best_model("y")), ("3", "3"))

    def test_it_saves_every_second_iteration_and_is_paused(self):
        for loop in (
            "time.sleep(0.1); x % 2 or save(x); RESULT",
            "time.sleep(0.1); RESULT; x % 2 or save(x)",
        ):
            for _ in self.each_way(
                loop, space=X, num_samples=4, scheduler=PROMOTE, stop={"training_iteration": 8}
            ):
                self.run_head("--fresh")
                self.assertEqual([r["iteration"] for r in self.results()], self.history("x"))
                for state in self.dir.glob("trials/*/checkpoints/*/x"):
                    self.assertEqual(state.read_text(), state.parent.name)

    def test_it_saves_but_never_resumes(self):
        body = """
            for x in range(1, 5):
                time.sleep(0.1); save(x); print(f"val_loss={x}")
                x == 3 and once() and hold()
            """
        self.script(body, metrics=PRINTS)
        self.kill_at(3)
        self.assertEqual(self.history(), [1, 2, 3, 4])

    def test_it_resumes_from_an_older_file_than_its_newest(self):
        body = """
            for x in range(stored() + 1, 8):
                time.sleep(0.1); save(x, "best"); x % 2 or save(x); print(f"val_loss={10 - x}")
                x == 5 and once() and hold()
            """
        self.script(body, metrics=PRINTS)
        self.kill_at(5)
        self.assertEqual(self.history(), [*range(9, 2, -1)])

    def test_it_saves_as_it_trains_and_prints_only_a_final_result(self):
        body = """
            for x in range(stored() + 1, 9):
                time.sleep(0.2); print(x, file=open("ledger", "a")); save(x)
                x == 5 and once() and hold()
            print("val_loss=1")
            """
        self.script(body, metrics=PRINTS)
        self.kill_at(0)
        self.assertEqual((self.history(), self.best_model()), ([1], "8"))
        self.assertEqual((self.project / "ledger").read_text().split().count("1"), 1)

    def test_where_there_is_no_telling_it_is_asked_about(self):
        body = """
            for x in range(1, 9):
                time.sleep(0.15); x in (3, 5, 8) and save(x); time.sleep(0.15)
                ratchet.report({"loss": abs(x - 5)})
            """
        self.script(body)
        self.assertIn("checkpoint: {saved: before}", self.run_head(expect=1).err)
        self.run_head("--set", "checkpoint.saved=before")
        self.assertEqual((self.history(), self.best_model()), ([4, 3, 2, 1, 0, 1, 2, 3], "5"))

    def test_one_that_prints_quickly_and_never_saves_heeds_a_notice(self):
        body = """
            if once():
                while True: time.sleep(0.1); print("val_loss=2")
            print("val_loss=1")
            """
        self.script(body, metrics=PRINTS)
        head = self.start_head()
        self.wait_for_trial(value=2)
        self.ratchet("kill-random-node", self.dir)
        head.wait()
        self.assertEqual((self.history(), ends(self.trial())), ([1], ["notice", "finished"]))

    def test_one_that_reports_may_save_in_a_signal_handler(self):
        body = """
            signal.signal(signal.SIGINT, lambda *_: save(x - 1) or sys.exit(0))
            for x in range(stored() + 1, 6):
                x == 4 and once() and hold()
                ratchet.report({"loss": x})
            """
        self.script(body)
        head = self.start_head()
        self.wait_for_hold()
        self.wait_for_trial(iteration=3)
        self.ratchet("kill-random-node", self.dir)
        head.wait()
        self.assertEqual(
            (self.history(), self.trial()["attempts"][1]["from_iteration"]), ([1, 2, 3, 4, 5], 3)
        )

    def test_one_that_saves_only_in_a_handler_ends_a_short_step_first(self):
        body = """
            signal.signal(signal.SIGINT, lambda *_: save(x) or sys.exit(0))
            for x in range(stored() + 1, 6):
                x == 3 and once() and (project / "holding").touch()
                time.sleep(1)
                ratchet.report({"loss": x})
            """
        self.script(body)
        head = self.start_head()
        self.wait_for_hold()
        self.ratchet("kill-random-node", self.dir)
        head.wait()
        self.assertEqual((self.history(), ends(self.trial())), ([1, 2, 3, 4, 5], ["notice", "finished"]))


class Output(ScriptCase):
    def test_a_result_that_is_shown_again_counts_once(self):
        body = """
            show = lambda x: print(f"epoch {x} val_loss={abs(x - 3)}")
            stored() and print(f"Resumed at epoch {stored() + 1}, previous val_loss={abs(stored() - 3):.4f}")
            for x in range(stored() + 1, 7):
                time.sleep(0.5); save(x); show(x); show(x); print(f"Saved (val_loss={abs(x - 3):.2f})")
                x == 4 and (time.sleep(0.2), preempt_once())
            for x in range(1, 7):
                show(x)
            """
        for metrics in (NUMBERED, PRINTS):
            self.script(body, metrics=metrics)
            (self.project / "mark").unlink(missing_ok=True)
            self.run_head("--fresh")
            self.assertEqual((self.history(), self.best_model()), ([2, 1, 0, 1, 2, 3], "3"))

    def test_a_line_is_an_echo_though_a_large_copy_has_held_it_up(self):
        body = """
            for x in range(1, 4):
                time.sleep(0.3); (folder / "x").write_bytes(bytes([x]) * 300_000_000)
                print(f"epoch {x} val_loss={x}"); print(f"INFO epoch {x} val_loss={x}")
            """
        self.script(body, metrics=NUMBERED)
        self.run_head()
        self.assertEqual(self.history(), [1, 2, 3])

    def test_a_short_trial_whose_lines_come_in_pairs_stops_the_run(self):
        body = 'for x in (5, 5): time.sleep(1); sys.stdout.write(f"val_loss={x}\\n" * 2)'
        self.script(body, metrics=PRINTS)
        self.assertIn("each result twice", self.run_head(expect=1).err)

    def test_labels_from_0_go_on_after_a_restore_and_a_later_metric_joins_its_result(self):
        body = """
            for n in range(stored(), 5):
                time.sleep(0.1); save(n + 1); print(f"epoch {n} val_loss={n}"); print(f"acc={n}")
                n == 2 and preempt_once()
            """
        self.script(body, metrics=NUMBERED | {"acc": r"acc=(\d+)"})
        self.run_head()
        rows = [(r["iteration"], r["metrics"]["loss"], r["metrics"]["acc"]) for r in self.results()]
        self.assertEqual(rows, [(n + 1, n, n) for n in range(5)])

    def test_a_pattern_that_matches_two_numbers_stops_the_run(self):
        self.script('print("train_loss=0.01 val_loss=0.1")', metrics={"loss": r"loss=(\S+)"})
        self.assertIn("`train_loss=0.01 val_loss=0.1`", self.run_head(expect=1).err)
        self.run_head("--set", r"metrics.loss=val_loss=(\S+)")
        self.assertEqual(self.history(), [0.1])

    def test_writes_of_any_size_arrive_whole(self):
        body = """
            for size in (1, 4095, 4096, 4097, 8192, 300_000):
                os.write(1, b"." * (size - 1) + b"\\n")
                os.system(f"echo val_loss={size} > /dev/stderr")
            """
        self.script(body, metrics=PRINTS)
        self.run_head()
        self.assertEqual(self.history(), [1, 4095, 4096, 4097, 8192, 300_000])


class Endings(ScriptCase):
    LOOP = "for x in range(stored() + 1, 4): save(x); ratchet.report({'loss': 1 / x})\n"

    def test_it_gets_to_finish_and_its_test_score_joins_its_last_result(self):
        self.script(
            self.LOOP + "preempt_once(); save(9, 'final'); ratchet.report({'test': 7})",
            stop={"training_iteration": 3},
        )
        self.run_head()
        self.assertEqual((self.history("test"), self.best_model("final")), ([None, None, 7], "9"))

    def test_a_crash_after_its_last_result_is_a_failure(self):
        self.script(self.LOOP + "1 / 0", stop={"training_iteration": 3})
        self.run_head(expect=1)
        self.assertIn("ZeroDivisionError", self.trial()["error"])

    def test_step_timeout_bounds_the_wait_for_its_end(self):
        self.script(self.LOOP + "hold()", stop={"training_iteration": 3}, step_timeout="3s")
        self.run_head()
        self.assertEqual((self.states(), self.best_model()), (["completed"], "3"))

    def test_only_the_first_trial_runs_past_its_stop(self):
        body = "for x in range(1, 9): print(x, file=open('ledger', 'a')); "
        body += "save(x); ratchet.report({'loss': 1 / x})"
        self.script(body, stop={"training_iteration": 2}, space=X, num_samples=2)
        self.run_head()
        self.assertEqual(
            ((self.project / "ledger").read_text().split(), self.best_model()), (list("12312"), "2")
        )

    def test_it_may_say_that_its_config_is_infeasible(self):
        for body in (
            "raise ratchet.Infeasible('too wide')",
            "os.system('ratchet report --infeasible \"too wide\"')",
        ):
            self.script(body, max_failures=3)
            self.assertIn("is infeasible", self.run_head("--fresh", expect=1).err)
            self.assertEqual(len(self.trial()["attempts"]), 1)
            self.assertIn("too wide", self.trial()["error"])

    def test_a_failure_counts_in_any_line_and_in_front_of_a_pipe(self):
        for run in (
            "false\necho done",
            "false && echo exported # and so on\necho done",
            "for x in 1 2; do true && false && true; done; echo done",
            "false | cat",
            "false | cat && true",
            "x=$(false | cat)",
            "false | while read x; do :; done",
        ):
            self.script("", command=None, run=run, metric=None, mode=None)
            self.run_head("--fresh", expect=1)

    def test_a_list_that_is_a_test_may_fail(self):
        run = """[ -d none ] && echo no
            if false && true; then echo no; fi
            false && true || echo or
            also() { false && true; }; also || echo also
            false && true &
            true &&
              cat <<END\na && b\nEND"""
        self.script("", command=None, run=run, metric=None, mode=None)
        self.run_head()
        self.assertEqual(self.ratchet("logs", self.dir, 0).out, "or\nalso\na && b\n")

    def test_death_by_sigpipe_is_no_failure_and_a_pipe_changes_nothing_else(self):
        run = """yes | head -1 && echo and
            if yes | grep -q y; then echo if; fi
            echo "$(yes | head -1)" $((1 | 2)) {a,b} `yes |
              head -1` # a | b
            false | cat || echo or
            case b in a|b) yes 2>&1 | head -1 > /dev/null;; esac
            cat <<END | cat\na | b && c\nEND"""
        self.script("", command=None, run=run, metric=None, mode=None)
        self.run_head()
        self.assertEqual(self.ratchet("logs", self.dir, 0).out, "y\nand\nif\ny 3 {a,b} y\nor\na | b && c\n")

    def test_a_clean_exit_on_a_spot_worker_frees_its_slot_and_a_notice_takes_it_back(self):
        body = """
            signal.signal(signal.SIGINT, lambda *_: save(1) or sys.exit(0))
            print(os.getpid(), file=open("pids", "a"), flush=True)
            hold()
            """
        self.script(body, space=X, num_samples=2, metrics=PRINTS)
        self.listen()
        worker = self.start_worker("--spot")
        self.wait_for_hold()
        os.kill(int((self.project / "pids").read_text()), signal.SIGINT)
        wait_for(lambda: len((self.project / "pids").read_text().split()) == 2, "the next trial")
        worker.signal(signal.SIGTERM)
        worker.wait()
        self.wait_for_trial(state="pending", checkpoint_iteration=0)


class Validation(ScriptCase):
    LOOP = """
        speed, x = stored("speed"), stored()
        for n in range(stored("n") + 1, 20):
            time.sleep(0.1); speed += 1; x += speed
            print(f"epoch {n} val_loss={x}")
            save(x); save(n, "n"); save(speed, "speed")
        """

    def test_it_says_the_habit_and_what_each_pattern_matched(self):
        self.script(self.LOOP, metrics=NUMBERED | {"acc": "acc=(.+)"})
        said = self.ratchet("validate", self.file).out
        for part in (
            "every iteration, after it reports",
            "first 1 in `epoch 1 val_loss=1`",
            "`acc` matched nothing",
            "reproduces",
        ):
            self.assertIn(part, said)

    def test_it_checks_only_the_file_of_a_batch_job_or_of_a_script_with_an_image_or_data(self):
        for settings in (
            {"command": None, "run": "touch ran", "metric": None, "mode": None, "env": {"UNSET_TOKEN": None}},
            {"command": "touch ran", "image": "python:3"},
            {"command": "touch ran", "import": {"/data": "s3://bucket/data"}},
        ):
            self.script("", **settings)
            self.assertIn("not_compared", self.ratchet("validate", self.file, "--json").out)
            self.assertFalse((self.project / "ran").exists())

    def test_it_names_a_file_that_stays_open(self):
        body = """
            state = open(folder / "x", "w")
            for x in range(1, 5):
                time.sleep(0.1); state.seek(0); print(x, file=state, flush=True); print(f"val_loss={x}")
            """
        self.script(body, metrics=PRINTS)
        self.assertIn("keeps `x` open", self.ratchet("validate", self.file).out)

    def test_a_look_at_files_that_are_being_written_is_not_the_scripts_reading(self):
        saves = "; ".join(f"echo $n >{{checkpoint_dir}}/{name}" for name in "abc")
        loop = f"for n in $(seq 8); do sleep 0.06; echo val_loss=$n; {saves}; done"
        self.script("", command=loop, metrics=PRINTS)
        for _ in range(5):  # the look falls inside a write in a few runs of a hundred
            for run in [self.start("validate", self.file) for _ in range(12)]:
                self.assertIn("starts again", run.wait(1).err)

    def test_it_finds_lost_state_and_a_script_that_starts_again(self):
        self.script(self.LOOP.replace('stored("speed")', "0"), metrics=NUMBERED)
        self.assertIn("`loss` is not reproduced", self.ratchet("validate", self.file, expect=1).err)
        self.script("stored = lambda *_: 0\nif True:" + self.LOOP, metrics=PRINTS)
        self.assertIn("starts again", self.ratchet("validate", self.file, expect=1).err)


if __name__ == "__main__":
    main()
