// Classes for the tests that run real code. The runs in depot.jsonl were recorded on them.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Workflow.Activities.Rules;

namespace Depot
{
    public enum Tier { Basic, Silver = 5, Gold = 9 }

    public class Customer
    {
        public Customer(string name) { Name = name.Trim(); }
        public Customer() : this("nobody") { }
        public string Name { get; set; }
        public Tier Tier { get; set; }
        public DateTime? Since { get; set; }
    }

    public class Line
    {
        public Line() { }
        public Line(string item, decimal price) { Item = item; Price = price; Count = 1; }
        public string Item { get; set; }
        public decimal Price { get; set; }
        public int Count;
        public decimal Worth() { return Price * Count; }
    }

    public static class Tariff
    {
        public static decimal FreeFrom = 100m;
        public static string Kind(int number) { return "int"; }
        public static string Kind(long number) { return "long"; }
        public static string Kind(decimal number) { return "decimal " + number; }
        public static string Boxed(object value) { return value.GetType().Name; }
        public static decimal Sum(params decimal[] parts) { decimal sum = 0; foreach (var each in parts) sum += each; return sum; }
        public static bool TryRate(Tier tier, out decimal rate) { rate = tier == Tier.Gold ? 0.125m : 0m; return rate > 0; }
    }

    public class Order
    {
        private decimal subtotal;
        private decimal baseCharge = 10.45m;
        private decimal rate;
        private int tickets;
        private int weight;
        private IEnumerator walk;

        public Order() { Lines = new List<Line>(); Notes = new List<string>(); Fees = new Dictionary<string, decimal>(); }

        public Customer Customer { get; set; }
        public List<Line> Lines { get; private set; }
        public List<string> Notes { get; set; }
        public Dictionary<string, decimal> Fees { get; set; }
        public decimal Shipping { get; set; }
        public decimal Total { get; set; }
        public DateTime Placed { get; set; }
        public DateTime? Due { get; set; }
        public int Pieces { get; set; }
        public int Ticket { get; set; }
        public int Weight { get { return weight; } set { weight = Math.Min(value, 50); } }
        public int NextTicket { get { return ++tickets; } }
        [RuleRead("subtotal")]
        public decimal Subtotal { get { return subtotal; } }

        [RuleWrite("subtotal")]
        public void AddUp() { subtotal = 0; foreach (var each in Lines) subtotal += each.Worth(); }

        [RuleInvoke("AddUp")]
        public void Refresh() { AddUp(); }

        [RuleRead("subtotal")]
        public bool ShipsFree() { return subtotal >= Tariff.FreeFrom; }

        // No attribute says that it writes, so it wakes no rule.
        public void Waive() { Shipping = 0; }

        public DateTime After(TimeSpan wait) { return Placed + wait; }
        public int Share(int among) { return Pieces / among; }
        public void Say(string text) { Console.WriteLine(text); Console.OpenStandardOutput().WriteByte(128); }
        public void Leave() { Environment.Exit(3); }
        public int Recurse(int depth) { return Recurse(depth + 1) + 1; }
        public void Hang() { while (true) { } }
    }
}
