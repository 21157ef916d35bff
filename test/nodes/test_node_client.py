"""The process that the replay waits with."""

import sys
from subprocess import TimeoutExpired

import pytest
from rcl_interfaces.srv import GetParameters
from std_srvs.srv import Trigger

CLIENT = (sys.executable, "-m", "bayes3d_ros.nodes.node_client")


def serve_lossily(rig, losses):
    """Stand in for a node whose first answers are lost. Returns the list of its answers."""
    answers = []

    def send_response(*answer):
        answers.append(answer)
        if len(answers) > losses:
            type(service).send_response(service, *answer)

    service = rig.node.create_service(GetParameters, "/lossy/get_parameters", lambda _, response: response)
    service.send_response = send_response
    return answers


@pytest.mark.parametrize("success", [True, False])
def test_it_outlasts_lost_answers_and_calls_the_service_once(rig, success):
    answers, calls = serve_lossily(rig, 2), []

    def finish(*_):
        calls.append(len(answers))
        return Trigger.Response(success=success, message="no views")

    rig.node.create_service(Trigger, "/lossy/finish", finish)
    process = rig.run(*CLIENT, "/lossy", "--call", "/lossy/finish")
    assert process.popen.wait(120) == (0 if success else 1), process.log
    assert len(calls) == 1 and calls[0] > 2
    assert ("/lossy/finish failed: no views" in process.log) != success


def test_it_waits_for_every_node_until_ctrl_c(rig):
    answers = serve_lossily(rig, 0)
    process = rig.run(*CLIENT, "/lossy", "/absent")
    rig.until(lambda: answers)
    with pytest.raises(TimeoutExpired):
        process.popen.wait(1)
    assert process.interrupt() == 0 and "Traceback" not in process.log, process.log
