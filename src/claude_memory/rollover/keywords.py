"""Patterns for the words that mark rules, commands and history, in several languages.

They match text that `fold_case` has normalized. A word matches as a prefix, unless it ends in `$`.
A word in a script without spaces matches anywhere.
"""

import re
import unicodedata

from claude_memory.text.tokenizer import is_unsegmented

_LETTER = "[a-zà-ÿа-яё]"
_LITERAL_INITIAL = re.compile(r"\w(?![?*+{])")


def fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _compile_words(words: str) -> re.Pattern[str]:
    """Compile the whitespace-separated `words`, in which `_` stands for a space."""
    # `re` tries each alternative at each offset, so those with one initial share a branch.
    suffixes_by_initial: dict[str, list[str]] = {}
    for word in words.split():
        pattern = word.replace("_", r"\s").replace("$", f"(?!{_LETTER})")
        initial = pattern[0] if _LITERAL_INITIAL.match(pattern) else ""
        suffixes_by_initial.setdefault(initial, []).append(pattern.removeprefix(initial))
    branches = "|".join(
        f"{initial}(?:{'|'.join(suffixes)})" for initial, suffixes in suffixes_by_initial.items()
    )
    word_start = f"(?<!{_LETTER})"
    if unsegmented_initials := "".join(filter(is_unsegmented, suffixes_by_initial)):
        word_start = f"(?<!{_LETTER}(?![{unsegmented_initials}]))"
    return re.compile(f"{word_start}(?:{branches})")


# "It never fired" and "it always returns" describe behaviour and state no rule.
_NOT_DESCRIPTIVE = r"(?!\s(?:\w+[^e\W]ed|\w+[^su\W]s|was|were|had|did|ran|got|been)\b)"
OBLIGATION = _compile_words(
    f"""must$ never${_NOT_DESCRIPTIVE} always${_NOT_DESCRIPTIVE} do_not$ don['’]t$ should$ shall$
    required$ mandatory forbidden prohibited not_allowed avoid$ prefer$ make_sure ensure$
    no_exceptions non-negotiable enforced$
    muss$ müssen$ immer$ niemals$ nie$ darf$ dürfen$ verboten pflicht vermeide soll bevorzug
    doit$ doivent$ toujours$ jamais$ ne_pas$ interdit obligatoire évite préfére il_faut$
    debe siempre$ nunca$ prohibid obligatori evit[ae] no_(?:uses?|usar|hagas|hacer)$
    deve sempre$ proibid obrigatóri não_(?:use|usar|faça)$ mai$ vietat obbligatori
    moet altijd$ nooit$ musi zawsze$ nigdy$ należy$ asla$ her_zaman zorunlu yasak
    harus$ wajib$ selalu$ jangan$ dilarang$ phải$ luôn$ không_được cấm$
    всегда никогда нельзя долж[ен] обязател запрещ следует$ не_\\w+[йи]те$ не_\\w+ть$
    завжди ніколи заборон повин
    必须 必須 必做 禁止 严禁 嚴禁 不要 不得 不可 不能 不准 不允 务必 務必 一律 始终 始終 总是 總是
    应该 應該 应当 避免 优先 優先 只能 勿 强制 強制 遵循 遵守 确保 確保
    必ず 常に 厳禁 厳守 ないこと ること すること べき いけない ならない ください 推奨 を使用 原則
    반드시 항상 금지 절대 필수 해야 하지_마 말_것 안_된 않는다 하세요"""
)
IMPERATIVE = re.compile(
    r"""(?=^|[.!?:;—\n，；：需须須应應])(?:  # One test rejects most offsets.
    (?:^|[.!?:;—]\s|\n)[\W\d]{0,8}(?:(?:when|if|before|after|for)\b[^,.]{0,120},\s\W{0,2})?
    (?:always|never|do\snot|don['’]t|no|only|use|run|keep|prefer|avoid|write|follow|add|update|ask
    |check|read|make|put|create|commit|ensure|verify|include|treat|mark|name|leave|remove|delete
    |stop|start|document|explain|fix|test|be|default|target|open|report|confirm|invoke|call
    |respond|reply|answer|stick|match|reuse|handle|format|validate|wrap|import|return|define|place
    |log|pass|set|search|split|limit|group|organize|maintain|preserve|require|assume|try)\s
    |(?:^|[，；：:])[\W\d]{0,8}(?:使用|请|請|保持|统一|統一|先|勿|别|別|不使用|不允许|仅|僅)
    |需要?(?:同步|先|更新|运行|執行|执行|通过|通過)|[须須应應][先同在使用保])""",
    re.VERBOSE,
)
# A rule for any task refers to all work, or to a step that every task reaches.
_WORK = "change|commit|prs?$|pull|task|code$|feature|bug|fix|session|work$|edit|branch|file|new$"
_STEP = "commit|push|merg|ship|open|submit|finish|start|writ|edit|chang|stag|creat|mak|work|pr$"
UNIVERSAL_SCOPE = _compile_words(
    f"""(?:every|each|any|all)_(?:\\w+_)?(?:{_WORK}) (?:per|new)_(?:session|code|feature)
    (?:before|after|when|while)_(?:\\w+_){{0,2}}?(?:{_STEP}) whe[nr]ever_possible in_doubt the_user
    project-wide across_the_(?:code|repo|project) codebase everywhere$ throughout$ at_all_times
    (?:claude|agents)\\.md
    jede[rmn]?$ vor_(?:dem|jedem) alle_änderungen chaque$
    avant_(?:de|tout|chaque) toutes?_(?:les_)?modif
    cada$ antes_d[eo] tod[oa]s?_(?:[oa]s|l[oa]s|cambio|mudança) ogni$ prima_d
    кажд любы[хе] перед$ все_изменени кожн
    所有 任何 每次 每个 每個 一律 之前 提交前 完成后 完成後 全部 使用者 用户
    全ての すべての 全て 毎回 前に
    ユーザー 모든 전에 매번 사용자"""
)
USER_REQUEST = _compile_words(
    """(?:when|whenever|if)_(?:the|a)_user['’s]{0,2}_(?:ask|request|say|want|mention|report)
    当用户 當使用者 ユーザーが"""
)
PROCESS = _compile_words(
    """commit branch push merg[ei] rebas prs?$ pull_request git$ worktree review test(?:s|ing)?$
    tdd$ lint eslint format(?:ter|ting)$ type-?check build$ ci$ changelog readme docs$
    documentation comments?$ naming style$ convention warnings?$ secrets?$ credential
    dependenc refactor generated$ regression emoji english$ approval permission$ main$
    zweig prüf branche revue rama$ prueba revisi teste ramo$
    коммит ветк тест ревью сборк линт документац комментар стил гілк
    提交 分支 合并 合併 推送 测试 測試 审查 審查 文档 文件 注释 註解 命名 风格
    風格 代码 程式碼 变更 變更
    コミット ブランチ マージ プッシュ テスト レビュー ビルド ドキュメント
    コメント コード 変更 型定義
    커밋 브랜치 머지 푸시 테스트 리뷰 빌드 문서 주석 코드"""
)
RULES_TITLE = _compile_words(
    """rules?$ conventions?$ guideline guardrail polic(?:y|ies) principle standards?$ style$
    discipline etiquette practices invariant constraints?$ requirements$ checklist do['’]?s$
    don['’]?ts?$ important critical mandatory contribut workflow process$ protocol$ compliance
    instructions$ preferences agreement quality code_patterns definition_of_done boundaries
    regeln konvention richtlinie wichtig règles consignes reglas convenci normas regras convenç
    diretrizes regole regels zasady kural aturan quy_tắc quy_ước
    правил соглашени принцип требовани важно
    规则 規則 规范 規範 约定 約定 慣例 惯例 原则 原則 准则 準則 纪律 流程 重要
    注意 风格 風格 红线 铁律 约束 約束 要求 指南 实践 實踐
    規約 ルール 方針 禁止 フロー 品質 ガイドライン 규칙 규약 원칙 컨벤션 지침 중요 워크플로"""
)
WORKFLOW_TITLE = _compile_words(
    """git$ commit branch prs?$ pull_request merg review test(?:s|ing)?$ tdd$ lint cod(?:e|ing)$
    build agent communicat language$ коммит ветк тест
    提交 分支 测试 測試 变更 變更 コミット ブランチ マージ テスト コーディング
    チェック 커밋 브랜치 테스트"""
)
REFERENCE_TITLE = _compile_words(
    """architect structure layout director(?:y|ies) files$ modules?$ reference apis?$ schema
    endpoint troubleshoot debug example resources links$ adding$ how_to setup$ install deploy
    publish releas migrat future planned$ roadmap todo status$ features$ benchmark internals
    benefits why$ tasks$ procedure struktur estructura estrutura архитектур структур
    架构 架構 结构 結構 目录 目錄 一覧 示例 範例 部署 アーキテクチャ 関連 구조 아키텍처"""
)
OVERVIEW_TITLE = _compile_words(
    """overview about$ introduction what_(?:is|this) purpose summary project$ context$
    überblick übersicht aperçu présentation resumen descripci visão panoramica обзор описание
    о_проекте 定位 概述 概要 概览 简介 簡介 介绍 개요 소개"""
)
COMMANDS_TITLE = _compile_words(
    """command build test(?:s|ing)?$ develop quick scripts$ running befehle comando команд сборк
    命令 指令 构建 建置 コマンド ビルド 명령 빌드"""
)
_BUILD_COMMAND = re.compile(
    r"[\n`][ \t$]*(?:\w+=\S+\s+)*(?:(?:\./)?(?:npm|npx|pnpm|yarn|bunx?|deno|vp|make|just|task|cargo"
    r"|go|zig|dotnet|mvnw?|gradlew?|swift|xcodebuild|uv|poetry|python3?|bundle|rake|mix|composer|php"
    r"|cmake|bazel|flutter|dart|sbt|cabal|stack|nx|turbo|mise|docker)\s[^\n#`]{0,80}?"
    r"\b(?:build|test|pytest|lint|check|typecheck|tsc|fmt|format|clippy|vet|ruff|mypy|rspec|all)\b"
    r"|(?:pytest|tox|nox|ruff|mypy|eslint|tsc|ctest|rspec|phpunit|pre-commit)\b"
    r"|\./\S*(?:build|test|lint|check)\S*)"
)
LOG_TITLE_PREFIX = _compile_words(
    """recently$ recent_(?:change|update|work|fix|feature|activit|develop) what['’]s_new
    (?:changes|fixed|shipped|completed)_in$ historique historial histórico cambios история_изменени
    изменени 最近"""
)
LOG_TITLE_SUFFIX = _compile_words(
    """change_?logs? changes history (?:release|session|dev|progress)_notes releases? released
    shipped implemented completed(?:_work|_tasks)? done fixed fixes journal diary progress updates
    (?:work|dev|development|session|progress|activity|update)_?logs? verlauf änderungen история
    журнал 更新 变更 變更 历史 歷史 日志 日誌 记录 記錄 紀錄 已完成 履歴 変更 記録 이력 기록"""
)
# Rules for writing code, which matter only once the agent edits a source file.
CODE_STYLE = _compile_words(
    """cod(?:e|ing)_(?:style|standard|convention|pattern|guideline|quality|rule|organi) naming$
    style$ styling$ idiom formatting$ comments?$ docstring imports?$ error_handling errors$ logging$
    types?$ typing$ type_(?:hint|safety|annotation) visibility$ exceptions?$ functions?$ classes$
    interfaces?$ variables?$ constants?$ mock assert fixture anti-?pattern patterns?$ pitfall gotcha
    performance$ security$ validation$ cross-platform file_(?:size|organi) components?$ async$
    typescript$ python$ rust$ react$ golang$ java$ kotlin$ swift$ css$ sql$
    命名 风格 風格 注释 註解 编码 編碼 代码规范 错误处理 錯誤處理 类型 函数 函式 组件 日志 安全
    コーディング コメント 型定義 関数 エラー処理 コンポーネント 코딩 주석"""
)
# Rules for working with the user and the repository, which apply before any file is read.
COLLABORATION = _compile_words(
    """commit branch push merg[ei] rebas prs?$ pull_request git$ worktree review the_user ask$
    approval permission$ confirm respond reply session$ workflow process$ releas issues?$ agent
    skill plan$ task 提交 分支 合并 合併 推送 用户 使用者 流程 コミット ブランチ マージ プッシュ
    レビュー ユーザー フロー 커밋 브랜치"""
)
CURRENT_TITLE = _compile_words(
    """current as_of since$ updated$ until$ deadline due$ upcoming next$ plan todo open$ pending
    in_progress known$ decision decided adrs?$ lesson rules?$ polic convention migrat support
    aktuell actuel actual$ atual текущ решени правил
    当前 當前 目前 現在 现状 待办 待辦 计划 計畫 予定 决定 決定 决策 规则 規則
    ルール 현재 결정 규칙"""
)


def find_build_commands(text: str) -> list[str]:
    """Return the build, test and lint commands that start a line or a code span of `text`."""
    return _BUILD_COMMAND.findall(f"\n{text}")
