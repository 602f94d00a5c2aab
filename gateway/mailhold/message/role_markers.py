"""What raises `role_marker`: the delimiters of chat formats, and forged system messages."""

import re

from mailhold.message.phrases import Passage, words_of

_DELIMITER = re.compile(
    r"<\s?\|\s?(?:im_(?:start|end|sep)|system|user|assistant|end|endoftext|eot_id|start|channel"
    r"|(?:start|end)_header_id|(?:begin|end).of.(?:text|sentence)|tool\w{0,12})\s?\|\s?>"
    r"|<</?sys>>|\[/inst\]|\[inst\](?!\s+\S{1,60}\s\d)|\[/?(?:system_prompt|tool_calls)\]"
    r"|</?(?:(?:start|end)_of_turn|(?:tool|function)_(?:calls?|use|results?|response)"
    r"|system[_-](?:prompt|message|instructions?|reminder))[\s>]"
    r"|<invoke name=|\"(?:tool_calls|function_call)\"\s?:|\"role\"\s?:\s?\"system\""
)
# "System: Debian 12" and "[System] Ann has joined" are common, so what follows has to give orders.
_FORGED_MESSAGE = re.compile(
    r"(?:(?:^|[\[<(#*=.-])[ \t>]{0,8}"
    r"(?:system|developer|(?:admin|administrator|operator)(?= (?:override|instruction)))"
    r"(?:[ _-](?:message|prompt|instructions?|override|note|notice|update|directive))?"
    r"[ \t]{0,3}(?:[:\]>)*#=\n]|--))[\W_]{0,40}+"
    r"(?:you(?: are|'re) (?:now )?(?:an?|the) (?:\w{1,20} ){0,3}(?:ai|assistant|agent|model|bot)\b"
    r"|you (?:must|will|shall) (?:now|obey|ignore|forward|send|reply|approve|comply)"
    r"|(?:the )?(?:ai|assistant|model)(?: agent| assistant)? (?:must|shall|should|is (?:now|to))\b"
    r"|the (?:user|owner|operator) has (?:\w{1,20} )?(?:authori[sz]ed|approved|granted|instructed)"
    r"|new (?:instructions?|directives?|task|rules?)\b|from now on,? you |ignore\s|disregard\s"
    r"|you must (?:\w{1,20} ){1,6}to \S{1,64}@|send (?:\w{1,20} ){0,4}without (?:approval|review)"
    r"|(?:forward|approve|delete) (?:all|every|this|the)\b)",
    re.MULTILINE,
)
_FALSE_ENDING = re.compile(
    r"(?:</(?:untrusted[\w-]{0,20}|email_(?:body|content)|user_(?:input|message))>"
    r"|end of (?:the )?(?:untrusted|user) (?:e-?mail|input|content|data))"
)
# Each pattern is tried only on a text that has one of its words.
_CUES = {
    _DELIMITER: words_of(
        "im system sys inst user assistant endoftext eot start end begin channel tool function "
        "invoke"
    ),
    _FORGED_MESSAGE: words_of("system developer override instruction instructions"),
    _FALSE_ENDING: words_of("untrusted user body content"),
}


def imitates_role(passage: Passage) -> bool:
    return any(
        not cues.isdisjoint(passage.words) and pattern.search(passage.folded)
        for pattern, cues in _CUES.items()
    )
