"""Which folder plays which role."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

Role = Literal["sent", "drafts", "archive", "all", "junk", "trash"]

# Best first. The first is also the name that a new folder gets.
_KNOWN_NAMES: dict[Role, str] = {
    "sent": "Sent|Sent Items|Sent Messages|Sent Mail|Gesendet|Gesendete Elemente|"
    "Gesendete Objekte|Envoyés|Éléments envoyés|Messages envoyés|Enviados|Elementos enviados|"
    "Itens Enviados|Enviadas|Posta inviata|Inviata|Inviati|Verzonden|Verzonden items|Skickat|"
    "Sendt|Lähetetyt|Wysłane|Elementy wysłane|Odeslané|Gönderilmiş Öğeler|Отправленные|"
    "Надіслані|送信済み|送信済みアイテム|已发送|已发送邮件|寄件備份|보낸 편지함",
    "drafts": "Drafts|Draft|Entwürfe|Brouillons|Borradores|Rascunhos|Bozze|Concepten|Utkast|"
    "Kladder|Luonnokset|Robocze|Wersje robocze|Kopie robocze|Koncepty|Taslaklar|Черновики|"
    "Чернетки|下書き|草稿箱|草稿|임시 보관함",
    "archive": "Archive|Archives|Archiv|Archivo|Arquivo|Archivio|Archief|Arkiv|Arkisto|Archiwum|"
    "Arşiv|Архив|Архів|アーカイブ|归档|存档|보관함",
    "all": "All Mail|Alle Nachrichten|Tous les messages|Todos os e-mails|Tutti i messaggi|"
    "Alle e-mail|Вся почта|すべてのメール|所有邮件|전체보관함",
    "junk": "Junk|Spam|Junk Email|Junk E-mail|Junk Mail|Bulk Mail|Junk-E-Mail|Spamverdacht|"
    "Courrier indésirable|Indésirables|Correo no deseado|Lixo Eletrônico|Posta indesiderata|"
    "Ongewenste e-mail|Skräppost|Roskaposti|Спам|迷惑メール|垃圾邮件|스팸함",
    "trash": "Trash|Deleted Items|Deleted Messages|Bin|Papierkorb|Gelöschte Elemente|Gelöscht|"
    "Corbeille|Éléments supprimés|Papelera|Elementos eliminados|Lixeira|Itens Excluídos|Cestino|"
    "Prullenbak|Verwijderde items|Papperskorg|Roskakori|Kosz|Koš|Корзина|Удаленные|ゴミ箱|"
    "已删除|휴지통",
}
_PREFIXES = ("", "inbox.", "inbox/", "[gmail]/", "[google mail]/")
_ROLE_ATTRIBUTES = frozenset(f"\\{role}" for role in _KNOWN_NAMES)
_CANNOT_OPEN = frozenset({"\\noselect", "\\nonexistent"})
_OF_A_YEAR = re.compile(r"(.+)[/.](?:19|20)[0-9]{2}")


@dataclass(frozen=True, slots=True)
class Folder:
    name: str
    attributes: frozenset[str] = frozenset()
    """In lower case, with their backslash."""


def special_folder(
    folders: Sequence[Folder], role: Role, override: str | None = None
) -> str | None:
    """The override, else the best of `special_folders`."""
    return override or next(iter(special_folders(folders, role)), None)


def special_folders(folders: Sequence[Folder], role: Role) -> list[str]:
    """Those that the server marks for the role, else those with a known name, best first."""
    usable = [folder for folder in folders if not folder.attributes & _CANNOT_OPEN]
    if marked := [folder.name for folder in usable if f"\\{role}" in folder.attributes]:
        return marked
    unmarked = {
        _folded(folder.name): folder.name
        for folder in reversed(usable)
        if not folder.attributes & _ROLE_ATTRIBUTES
    }
    names = _folded(_KNOWN_NAMES[role]).split("|")
    return [found for name in names for at in _PREFIXES if (found := unmarked.get(at + name))]


def year_folders(folders: Sequence[Folder], archives: Collection[str]) -> list[str]:
    """Thunderbird and Roundcube archive into `Archives/2024`, whose parent may not open."""
    years = [
        (folder.name, found[1])
        for folder in folders
        if not folder.attributes & (_CANNOT_OPEN | _ROLE_ATTRIBUTES)
        and (found := _OF_A_YEAR.fullmatch(folder.name))
    ]
    parents = archives or special_folders([Folder(parent) for _, parent in years], "archive")
    return sorted((name for name, parent in years if parent in parents), reverse=True)


def named_folder(folders: Sequence[Folder], name: str) -> str | None:
    """The folder of that name, whatever its case, at the top or under INBOX."""
    usable = [folder.name for folder in folders if not folder.attributes & _CANNOT_OPEN]
    if name in usable:
        return name
    folded = {_folded(each): each for each in usable}
    return next(filter(None, (folded.get(prefix + _folded(name)) for prefix in _PREFIXES)), None)


def kept_folders(folders: Sequence[Folder]) -> list[str]:
    """Where an owner may have filed a mail: anywhere but in Trash, Spam and Drafts."""
    roles: tuple[Role, ...] = ("trash", "junk", "drafts")
    names = {name for role in roles for name in _folded(_KNOWN_NAMES[role]).split("|")}
    marks = {f"\\{role}" for role in roles}
    within = tuple(
        f.name + separator for f in folders if f.attributes & marks for separator in "/."
    )
    return [
        folder.name
        for folder in folders
        if not folder.attributes & (marks | _CANNOT_OPEN)
        and not folder.name.startswith(within)
        and names.isdisjoint(re.split(r"[/.]", _folded(folder.name)))
    ]


def default_name(folders: Sequence[Folder], role: Role) -> str:
    """The name to create for a role: under INBOX, if that is where every other folder is."""
    name = _KNOWN_NAMES[role].partition("|")[0]
    others = [
        folder.name.upper()
        for folder in folders
        if folder.name.upper() != "INBOX" and not folder.attributes & _CANNOT_OPEN
    ]
    for prefix in ("INBOX.", "INBOX/"):
        if others and all(other.startswith(prefix) for other in others):
            return prefix + name
    return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
