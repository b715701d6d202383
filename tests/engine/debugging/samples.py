"""Rules and facts that the debugger's tests share."""

from dataclasses import dataclass, field
from decimal import Decimal

from tests.support import rule


@dataclass
class Account:
    Limit: Decimal = Decimal(0)
    asked: list = field(default_factory=list)

    def Score(self, weight: int) -> int:
        self.asked.append(weight)
        return 100 * weight


SHOP = """
fact Customer
    Id: string
    Gold: bool = false
fact Order
    Customer: string
    Amount: decimal
"""
JOIN = SHOP + rule("Order.Customer == Customer.Id and Order.Amount > 100", "Customer.Gold = true", name="Gold")
XML = """
fact Customer
    document "Shop.Customers"
    selector "/Customers/Customer"
    Spent: int
    Level: string
"""
CUSTOMERS = "<Customers>{}</Customers>".format(
    "".join(f"<Customer><Spent>{n}</Spent><Level>a</Level></Customer>" for n in (5, 500))
)
