"""Random lines of text, in the manner of prose, receipts and Chinese notices."""

import string
from collections.abc import Callable
from random import Random

ENGLISH = """
the of and to in is for on with as by at from that this are was will not or be have each all new before after between
harbour river bridge station market garden window kitchen library museum village mountain journey weather morning
account balance invoice payment delivery quantity customer address schedule warranty contract number total office
measure repair return collect require provide follow arrive explain compare examine deliver adjust verify freeze
quick quiet yellow heavy narrow early public annual electric wooden frequent exact major available previous extra
""".split()  # noqa: SIM905

CHINESE = """
今天 明天 上午 下午 城市 公园 图书馆 火车站 学校 医院 银行 市场 餐厅 电话 地址 价格 数量 合计 日期 时间 会议 通知 服务
中心 欢迎 安全 出口 注意 开放 关闭 天气 河流 山区 道路 交通 文化 历史 科学 技术 发展 产品 质量 检查 报告 使用 说明 办理
需要 提供 已经 可以 我们 大家 工作 学习 生活 健康 环境 保护 管理 系统 信息 北京 上海 广州 成都 的 和 在 是 了 请 到
""".split()  # noqa: SIM905


def prose(random: Random) -> str:
    word = random.choice(ENGLISH)
    forms = [word, word.capitalize(), word + ",", word + ".", word.upper(), str(random.randrange(3000))]
    return random.choices(forms, [20, 4, 2, 2, 1, 1])[0] + " "


def figures(random: Random) -> str:
    number = random.randrange
    forms = [
        f"{number(1000)}.{number(100):02}",
        f"{number(1990, 2040)}-{number(1, 13):02}-{number(1, 29):02}",
        f"{number(24):02}:{number(60):02}",
        "".join(random.choices(string.ascii_uppercase, k=2)) + str(number(10**6)),
        f"{number(100)}%",
        random.choice(ENGLISH).upper(),
    ]
    return random.choice(forms) + " "


def goods(random: Random) -> str:
    forms = [random.choice(ENGLISH).upper(), random.choice(ENGLISH).capitalize(), f"{random.randrange(1, 20) * 50}g"]
    return random.choices(forms, [6, 3, 1])[0] + " "


def price(random: Random) -> str:
    return f"{10 ** random.uniform(-0.5, 3):.2f}"


def count(random: Random) -> str:
    return str(int(10 ** random.uniform(0, 3)))


def moment(random: Random) -> str:
    number = random.randrange
    return f"{number(1, 29):02}/{number(1, 13):02}/{number(1990, 2040)} {number(24):02}:{number(60):02}"


def chinese(random: Random) -> str:
    word = random.choice(CHINESE)
    return random.choices([word, word + "\N{FULLWIDTH COMMA}", str(random.randrange(500)) + "号"], [14, 2, 1])[0]


def line(random: Random, token: Callable[[Random], str], fits: Callable[[str], bool]) -> str:
    """Returns as many tokens as fit."""
    text = ""
    while fits(longer := text + token(random)):
        text = longer
    return text.strip()
