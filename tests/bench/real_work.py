"""Whole jobs, inside a sandbox with the defaults and outside any."""

from rig import BUILD, KEEPUP, Rig, interleave, report

NODE_TEST = """
const test = require("node:test"), assert = require("node:assert"), fs = require("node:fs");
const zlib = require("node:zlib"), http = require("node:http"), { execFileSync } = require("node:child_process");
const rows = Array.from({ length: 20000 }, (_, id) => ({ id, name: `row ${id}` }));

test("saves and loads", () => {
  const folder = fs.mkdtempSync("scratch-");
  for (let n = 0; n < 10; n++) {
    fs.writeFileSync(`${folder}/${n}.gz`, zlib.gzipSync(JSON.stringify(rows)));
    assert.deepStrictEqual(JSON.parse(zlib.gunzipSync(fs.readFileSync(`${folder}/${n}.gz`))).at(n), rows[n]);
  }
  fs.rmSync(folder, { recursive: true });
});
test("runs a program", () => assert.equal(execFileSync("echo", ["done"]).toString(), "done\\n"));
test("serves", async () => {
  const server = http.createServer((_, reply) => reply.end(JSON.stringify(rows)));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const reply = await fetch(`http://127.0.0.1:${server.address().port}/`);
  assert.equal((await reply.json()).length, rows.length);
  server.closeAllConnections();
  server.close();
});
"""


def compare(rig: Rig, title: str, script: str, rounds: int) -> None:
    """The outside is timed twice, to show how much of the ratio is the machine's noise."""
    outside = rig.timer("/bin/sh", "-ec", script)
    inside = rig.timer(KEEPUP, "run", "--", "sh", "-ec", script)
    times = interleave(title, {"outside": outside, "inside": inside, "outside again": outside}, rounds, pause=0.3)
    report("inside / outside", 2 * times["inside"] / (times["outside"] + times["outside again"]), 1.03)
    report("outside again / outside", times["outside again"] / times["outside"])


def work(rig: Rig) -> None:
    rig.output("sh", "-c", f"git -C {BUILD.parent} ls-files -z | tar -C {BUILD.parent} -c --null -T - | tar -xo")
    (rig.workspace / "suite").mkdir()
    for number in range(20):
        (rig.workspace / f"suite/{number}.test.js").write_text(NODE_TEST)
    rig.output("git", "add", "-A")
    compare(rig, "a Node test suite of 20 files", "cd suite; node --test", 15)

    # As a developer builds it: file by file. Without ccache, which would have the answer from the round before.
    rig.output("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_UNITY_BUILD=OFF", "-DKEEPUP_TESTS=OFF", "-DCCACHE=OFF")
    build = "ninja -C build keepup-guest"
    rig.output("sh", "-c", build)
    compare(
        rig, "keepup's guest, built after two files have changed", f"touch orchestrator/guest/s[ph]*.cpp; {build}", 41
    )
