using System;
using System.Collections.Generic;
using System.Workflow.Activities.Rules;

namespace Shop {
    public enum Tier : byte { Basic, Gold = 200 }
    public interface IPriced { decimal Price { get; } }
    public class Box<T> { public T Item; }
    public class Line : IPriced { public decimal Price { get; set; } private int hidden; }
    public static class Limits { public const int Most = 5; public const decimal Rate = 0.25m; public const string Zone = "E\"U"; }
    public class Sale {
        public decimal Total { get; set; }
        private int secret;
        protected int shared;
        [RuleWrite("Total")] public virtual void Reprice() { }
    }
    public class Order : Sale {
        public class Note { public string Text; }
        private int count;
        public int Step;
        public int Seen { get; set; }
        public Tier Tier { get; set; }
        public int? Days { get; set; }
        public List<Line> Lines { get; set; }
        public Line First { get; set; }
        public Box<int> Boxed;
        public Note Remark;
        [RuleRead("Total")] public int Level { get; set; }
        [RuleWrite("Seen")] public int Mark { get; set; }
        public int Fixed { get { return 1; } }
        public int this[string key] { get { return 0; } }
        public override void Reprice() { }
        [RuleInvoke("Reprice")] public void Refresh() { }
        [RuleWrite("line/Price", RuleAttributeTarget.Parameter)] public void Touch(Line line) { }
        public void Add(IPriced item) { }
        public void Add(int count, params string[] tags) { }
        public void Split(out int rest, ref decimal sum) { rest = 0; }
        public static int Twice(int number) { return 2 * number; }
        public T Any<T>() { return default(T); }
    }
}
