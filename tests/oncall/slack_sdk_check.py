"""Has Slack's own SDK check Pitcrew's blocks and the fake's signature, and take an envelope from the fake's socket."""

import json
import sys
import threading

from slack_sdk import WebClient
from slack_sdk.models.blocks import Block
from slack_sdk.signature import SignatureVerifier
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

given = json.loads(sys.argv[1])
for message in given["messages"]:
    for block in message["blocks"]:
        # Writing a block validates it, and drops what the SDK does not know.
        assert Block.parse(block).to_dict() == block, block

signed = given["signed"]
assert SignatureVerifier(signed["secret"]).is_valid(signed["body"], signed["time"], signed["signature"])

heard = threading.Event()


def acknowledge(client, request):
    assert request.type == "events_api" and request.payload["event"]["text"] == "Größe"
    response = SocketModeResponse(envelope_id=request.envelope_id)
    assert response.to_dict() == {"envelope_id": request.envelope_id}
    client.send_socket_mode_response(response)
    heard.set()


client = SocketModeClient(app_token=given["app_token"], web_client=WebClient(base_url=given["url"] + "/"))
client.socket_mode_request_listeners.append(acknowledge)
client.connect()
assert heard.wait(30)
client.close()
