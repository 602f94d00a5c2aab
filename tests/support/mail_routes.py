"""A caller of the /v1/mail routes."""


class Routes:
    def __init__(self, client):
        self.client = client

    async def __call__(self, route, **body):
        answer = await self.client.post(f"/v1/mail/{route}", json=body)
        assert answer.is_success, answer.text
        return answer.json()

    async def refused(self, status, route, **body):
        """Returns the detail."""
        answer = await self.client.post(f"/v1/mail/{route}", json=body)
        assert answer.status_code == status, (route, body, answer.text)
        return answer.json()["detail"]

    async def peek(self, ref):
        return (await self("peek", message_ref=ref))["message"]

    async def subjects(self, **filters):
        return [message["subject"] for message in (await self("list", **filters))["messages"]]
