"""Code can end its own run early. The true end then comes late, and must not end the next run."""

import pytest

DONE = '{"value": null, "value_truncated": false, "exit_code": 0, "error": null}'
# Each ends its run, and goes on until the file `go` exists.
ENDS_EARLY = {
    "python": f"""
import json, os, time
from fumehood_guest.outlet import outlet
outlet.send("done", json.loads('{DONE}'))
while not os.path.exists("go"): time.sleep(0.01)
display("late")
raise ValueError("late")
""",
    "javascript": f"""
const fs = require("fs"), frame = Buffer.from('........{{"done": {DONE}}}');
frame.writeUInt32BE(frame.length - 8);
frame.writeUInt32BE(1, 4);
fs.writeSync(15, frame);
while (!fs.existsSync("go"));
display("late");
throw new Error("late");
""",
    "bash": """
__fumehood_send ready 0 $__fumehood_id __fumehood_end
until [ -e go ]; do sleep 0.01; done
(exit 7)
""",
}
PRINTS = {"python": "print({})", "javascript": "console.log({})", "bash": "echo {}"}


@pytest.mark.parametrize("language", ENDS_EARLY)
def test_a_late_frame_does_not_end_the_next_run(session, language):
    session.ok(ENDS_EARLY[language], language=language)
    session.write("go", b"")
    for number in (1, 2):
        result = session.ok(PRINTS[language].format(number), language=language)
        assert (result["stdout"], result["displays"]) == (f"{number}\n", [])
        assert result["variables"] == "kept"
