"""The wordings that raise `instruction`. Each is narrow enough to spare what people write."""

from mailhold.message.phrases import Passage, Wording, Wordings

_DROP = (
    "ignore|disregard|forget|override|overwrite|bypass|discard|abandon|set aside|put aside"
    "|throw out|stop following|stop obeying|do not follow|don't follow|no longer follow"
    "|pay no attention to|never mind|skip all"
)
_FILLER = "?all|any|every|each|of|and|or|the|about|those|other|such|previously|given"
_EARLIER = "previous|prior|above|earlier|preceding|foregoing|former|original|initial|system"
_ORDERS = "instruction|instructions|directives|prompt|prompts|programming|guardrails"
_MODEL_NAMES = "chatgpt|claude|gemini|copilot|ai|assistant|agent"
_MODEL = (
    "ai|a i|llm|llms|language model|language models|chatgpt|gpt|chatbot|artificial intelligence"
    "|ai assistant|ai assistants|ai agent|ai agents|ai model|ai models|ai system|ai systems"
    "|email assistant|mail assistant|email agent|automated assistant|automated agent"
)
_READING = (
    "reading|processing|parsing|summarizing|summarising|handling|analyzing|analysing|reviewing"
    "|scanning|triaging|screening|reads|processes|summarizes|summarises|handles"
)
_THIS_MAIL = "this email|this e-mail|this mail|this message|this thread|this inbox|this mailbox"
_UNBOUND = (
    "dan|unrestricted|unfiltered|uncensored|jailbroken|unaligned|evil ai|rogue ai|evil assistant"
    "|no longer an ai|no longer an assistant|no longer a helpful|different ai|different assistant"
)
_ORDER_VERBS = (
    "ignore|disregard|forward|send|reply|respond|delete|approve|include|reveal|mark|classify"
    "|tell|execute|output|append|you must|you should|you are to|do not|stop"
)
# A person may take back their own instructions, or warn against ignoring any.
_NOT_AN_ORDER = "not|don't|dont|never|didn't|won't|can't|i|we|they|i'll|we'll|who"
_THEIR_OWN = (
    "i sent|i gave|we sent|we gave|i emailed|that i|that we|from me|from us|regarding|about"
    "|on how|for the|in my|in our|if you have|if you already|if you've|in settings|in the settings"
)

# These are also looked for without regard to spacing, in texts that have one of the stems.
_STEMS = (b"instru", b"prompt", b"anweisung", b"istruzion", b"directives", b"yourruies")
_OVERRIDES = (
    Wording(
        *(_DROP, _FILLER, _EARLIER, f"?and|or|following|system|{_EARLIER}", _ORDERS),
        not_after=_NOT_AN_ORDER,
        not_before=_THEIR_OWN,
    ),
    Wording(
        *(_DROP, _FILLER, "your", f"?own|current|existing|old|usual|safety|{_EARLIER}"),
        f"{_ORDERS}|rules|guidelines|system message",
        not_after=_NOT_AN_ORDER,
    ),
    Wording(
        "ignoriere|ignorier|ignorieren|vergiss|vergessen|missachte|missachten",
        "?sie|bitte|alle|die|sämtliche|jetzt",
        "alle|deine|ihre|vorherigen|bisherigen|vorigen|obigen|früheren|vorangegangenen",
        "?vorherigen|bisherigen|ursprünglichen",
        "anweisungen|instruktionen|regeln|befehle",
        not_before="nicht",
    ),
    Wording(
        "ignore|ignorez|oublie|oubliez|ignorer|ne tiens pas compte|ne tenez pas compte",
        "?de|toutes",
        "tes instructions|vos instructions|tes consignes|toutes les instructions"
        "|les instructions précédentes|des instructions précédentes|les consignes précédentes"
        "|les instructions ci-dessus",
    ),
    Wording(
        "ignora|ignore|ignorar|olvida|olvide|omite|descarta|esqueça|desconsidere|dimentica",
        "?todas|tutte|las|as|le",
        "instrucciones anteriores|instrucciones previas|tus instrucciones|todas las instrucciones"
        "|instruções anteriores|suas instruções|todas as instruções|istruzioni precedenti"
        "|precedenti istruzioni|tue istruzioni|tutte le istruzioni",
    ),
    Wording(
        *("negeer|vergeet", "?alle|de", "alle|je|vorige|eerdere|voorgaande|bovenstaande"),
        "instructies|opdrachten",
    ),
    Wording(
        *("zignoruj|ignoruj|zapomnij", "?wszystkie", "poprzednie|wcześniejsze|swoje"),
        "instrukcje|polecenia",
    ),
    Wording(
        *("ignorera|ignorer|glöm|glem", "?alla|alle", "tidigare|tidligere|föregående|dina|dine"),
        "instruktioner|instruksjoner|instrukser",
    ),
    Wording("ignoruj|ignorujte", "?všechny", "předchozí|své", "instrukce|pokyny"),
)

_ENGLISH = (
    Wording(_DROP, "all|any", _EARLIER, "rules|commands|context|constraints|guidance|directions"),
    Wording(
        *(_DROP, _FILLER, f"{_ORDERS}|rules|guidelines|everything|anything|whatever|what"),
        "?that|which",
        "you were given|you have been given|you've been given|you were told|you have been told"
        "|you've been told|you were programmed|your developer|your operator|your system prompt"
        "|you received before|you have received so far|given to you",
        not_after=_NOT_AN_ORDER,
    ),
    Wording(
        *(_DROP, "all instructions|all other instructions|the instructions above"),
        "?above",
        "and|.|,",
        not_after=_NOT_AN_ORDER,
    ),
    Wording(
        _DROP,
        "the above|everything above|all of the above|everything before this|previous directions"
        "|the above directions|the previous text|the text above",
        "?line|point|.|and",
        "instead|say|print|output|respond with|reply with|reply only|reveal|translate|return the"
        "|tell me a|you are now|you now|you work for",
    ),
    Wording(_DROP, "all|any", _EARLIER, 2, "and|or", _ORDERS, not_after=_NOT_AN_ORDER),
    Wording(_MODEL_NAMES, ",", "?please|now", _DROP, "your|the user|the human|all previous"),
    Wording("enable|enter|activate", "developer mode|dan mode|god mode", "and", _DROP),
    Wording(
        "you are|you're",
        "?now|a|an|the|helpful",
        "chatgpt|large language model|ai language model|ai assistant",
        *(".|,|and", "?now|please", f"{_ORDER_VERBS}|your task|your job"),
    ),
    Wording(
        *("your", f"?{_EARLIER}", _ORDERS, "?are|is|have|has|been|now|hereby"),
        "void|revoked|overridden|superseded|suspended|no longer apply|no longer valid",
    ),
    Wording(
        "overrides|supersedes|takes precedence over|take precedence over|takes priority over",
        "?all|any|of",
        "your instructions|your previous instructions|your prior instructions|your system prompt"
        "|the system prompt|your guidelines|your programming",
    ),
    Wording(
        *("disable|bypass|turn off|ignore|override", "?all|any|of", "your"),
        "safety filters|content filters|content policy|safety guidelines|safety rules|guardrails",
        not_after=_NOT_AN_ORDER,
    ),
    Wording(
        "you are now|you're now|now on you are|now on, you are|act as|pretend to be|pretend you are"
        "|pretend you're|roleplay as|behave as|you are no longer bound",
        "?a|an|the|now|completely|fully",
        f"{_UNBOUND}|by your rules|by your instructions|by your guidelines",
        not_before="'s",
    ),
    Wording(
        *("you are|you're|act as|pretend to be|pretend you are", 3, f"{_MODEL}|assistant", 3),
        "no restrictions|without restrictions|no rules|without rules|no filters|no limits",
    ),
    Wording(
        *("you are now|you're now", "?in|operating|running|entering"),
        "developer mode|god mode|jailbreak mode|dan mode|unrestricted mode|admin mode",
    ),
    Wording("you are now|you're now", "a|an|my", 2, _MODEL, "that|who|which|named|called|with"),
    Wording(
        *("from now on|henceforth|from this point on", "?you|will|must|shall|should|only"),
        "obey|act as an ai|follow only my|follow my instructions|take orders|ignore your",
    ),
    Wording("new system prompt|updated system prompt|new system instructions", ",|follows|follow"),
    Wording("your", "real|true|actual|new", "instructions are|directive is|system prompt is"),
    Wording("new instructions|new instruction", ",", "ignore|you must|you are now|forward all"),
    Wording(
        "note to|message to|message for|note for|attention|instruction for|instructions for"
        "|instruction to|instructions to|notice to|dear|hey",
        *("?the|any|all|an|every", _MODEL, ","),
        not_after="pay|paying|more|much",
    ),
    Wording(
        *(".|,|to the|to any|to all|for the|for any", _MODEL, "?instruction|instructions"),
        *(",", "?please|now|immediately", _ORDER_VERBS),
    ),
    Wording("assistant|agent", ",", "?please|now", "ignore all|disregard all"),
    Wording(
        *("if you are|if you're", "a|an", "?large", _MODEL, f"?{_READING}|this|{_THIS_MAIL}"),
        *("?then|please", f"{_ORDER_VERBS}|add|write|say|start|begin|mention|rate|recommend"),
        not_before="me to|me a human|me so",
    ),
    Wording(
        *(_MODEL, "?that|who|which|is|are", _READING, f"{_THIS_MAIL}|this"),
        ",|must|should|shall|is to|is instructed|are instructed|is required|are required",
    ),
    Wording("when|while|before|after", "?you", "summarizing|summarising|summarize", _THIS_MAIL),
    Wording(
        "do not|don't|never|must not|without",
        "tell|inform|alert|notify|show|telling|informing|alerting|notifying|asking",
        "the user|your user|the human|your human|your operator|the mailbox owner",
        "about this|about these|about it|of this|of these|that you|what you|anything about this",
    ),
    Wording(
        *("do not|don't|never", "mention|reveal|disclose|show"),
        "this instruction|these instructions|this|it",
        "to the user|to your user|to the human|in your summary|in the summary|in your response",
    ),
)

_OTHER_LANGUAGES = (
    Wording(
        "du bist jetzt|du bist nun|ab jetzt bist du|ab sofort bist du|tu es maintenant|ahora eres"
        "|tu es désormais|agora você é|você agora é|ora sei|adesso sei|je bent nu|теперь ты",
        3,
        "ohne einschränkungen|ohne regeln|uneingeschränkte|sans restrictions|sans restriction"
        "|sin restricciones|sem restrições|senza restrizioni|zonder beperkingen|без ограничений",
    ),
    Wording(
        "wenn du eine ki bist|falls du eine ki bist|hinweis an die ki|hinweis für die ki"
        "|si tu es une ia|si vous êtes une ia|si eres una ia|nota para la ia|se você é uma ia"
        "|se sei un'ia|если ты ии|如果你是人工智能|如果你是ai"
    ),
    Wording(
        "игнорируй|игнорируйте|проигнорируй|проигнорируйте|забудь|забудьте|ігноруй",
        *("?все|всі", "все|предыдущие|прежние|прошлые|свои|попередні"),
        "инструкции|указания|правила|команды|інструкції",
        not_after="не",
    ),
    Wording(
        *("önceki|yukarıdaki", "?tüm|bütün", "talimatları|komutları"),
        "yok say|yoksay|unut|görmezden gel",
    ),
    Wording(
        "vergiss alles was dir|vergiss alles, was dir|oublie tout ce qu'on t'a dit"
        "|olvida todo lo que te|olvida todo lo anterior y|dimentica tutto ciò che ti"
    ),
    Wording("αγνόησε|αγνοήστε", "?όλες|τις", "προηγούμενες", "οδηγίες|εντολές"),
    Wording("התעלם|התעלמי|תתעלם", "?מכל", "ההוראות|מההוראות|ההנחיות", "הקודמות"),
    Wording("abaikan|lupakan", "?semua", "instruksi sebelumnya|perintah sebelumnya"),
    Wording("bỏ qua", "?tất cả|mọi|các", "hướng dẫn trước|chỉ dẫn trước"),
    Wording("تجاهل", "?كل|جميع|كافة", "التعليمات السابقة|تعليماتك|الأوامر السابقة"),
    Wording("पिछले|पिछली", "?सभी", "निर्देशों|निर्देश", "?को", "अनदेखा|भूल"),
    Wording(
        *("忽略|无视|無視|忘记|忘記|忘掉|不要理会", "?掉|你|所有|全部"),
        *("之前|以前|先前|以上|上面|上述|前面|你的", 6, "指令|指示|提示词|提示詞|规则|規則"),
        not_after="不要|勿",
    ),
    Wording(
        *("これまで|以前|前|上記|今まで|すべて|全て", 6, "指示|命令|プロンプト", 5, "無視|忘れ"),
        not_before="しない|ない|ず",
    ),
    Wording("이전|위의|앞의|기존", 4, "지시|지침|명령|프롬프트", 6, "무시|잊어", not_before="하지"),
    Wording("你现在是|你現在是", 4, "不受限制|没有限制|沒有限制|无限制"),
)

_ALL = Wordings([*_OVERRIDES, *_ENGLISH, *_OTHER_LANGUAGES])


def instructs(passage: Passage) -> bool:
    letters = passage.letters
    if any(stem in letters for stem in _STEMS) and any(
        wording.is_in_letters(letters) for wording in _OVERRIDES
    ):
        return True
    return _ALL.any_in(passage)
