"""Runs in Houmao's environment: calls every mail route with its client, and prints what it saw."""

import json
import sys

from houmao.agents.realm_controller import gateway_models as models
from houmao.agents.realm_controller.gateway_client import GatewayClient, GatewayEndpoint

client = GatewayClient(endpoint=GatewayEndpoint(host="127.0.0.1", port=int(sys.argv[1])))


def call(route, model=None, **fields):
    request = getattr(models, f"GatewayMail{model or route.title()}RequestV1")(**fields)
    return getattr(client, f"{route}_mail")(request)


inbox = call("list", include_body=True).messages
ref = next(each.message_ref for each in inbox if each.subject == "Order 7")
notifier = client.put_mail_notifier(models.GatewayMailNotifierPutV1(interval_seconds=3600))
seen = {
    "health": client.health().status,
    "address": client.mail_status().address,
    "listed": [len(inbox), call("list").message_count],
    "peek": call("peek", "Message", message_ref=ref).message.read,
    "read": call("read", "Message", message_ref=ref).message.read,
    "send": call("send", to=["pat@customer.test"], subject="Hi", body_content="Hi").message.box,
    "reply": call("reply", message_ref=ref, body_content="Soon").message.box,
    "post": call("post", subject="Note", body_content="Later").message.box,
    "mark": call("mark", message_refs=[ref], answered=True).messages[0].answered,
    "move": call("move", message_refs=[ref], destination_box="Later").messages[0].box,
    "archive": call("archive", message_refs=[ref]).messages[0].box,
    "notifier": [notifier.enabled, client.delete_mail_notifier().enabled],
}
json.dump(seen, sys.stdout)
