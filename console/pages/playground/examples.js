// What the playground opens on. Each of these runs under the standard profile, with no file.

export const EXAMPLES = [
  {
    name: "chart",
    language: "python",
    code: `import matplotlib.pyplot as plt
import pandas as pd

sales = pd.DataFrame({
    "region": ["North", "South", "East", "West"],
    "revenue": [412, 287, 530, 344],
})
print(f"Total revenue: {sales.revenue.sum():,}")

sales.to_csv("output/sales.csv", index=False)
sales.plot.bar(x="region", rot=0, figsize=(6, 3))
plt.title("Revenue by region")
plt.show()

sales.nlargest(2, "revenue")
`,
  },
  {
    name: "streaming",
    language: "python",
    code: `import time

for step in range(1, 6):
    print(f"Step {step} of 5")
    time.sleep(0.5)
`,
  },
  {
    name: "state",
    language: "python",
    keepsState: true,
    code: `# Run this a few times: the list grows.
import random

if "rolls" not in dir():
    rolls = []
rolls.append(random.randint(1, 6))
rolls
`,
  },
  {
    name: "javascript",
    language: "javascript",
    code: `const words = "a model proposes and a sandbox runs".split(" ");
console.log(\`\${words.length} words\`);

Object.fromEntries(words.map((word) => [word, word.length]));
`,
  },
  {
    name: "typescript",
    language: "typescript",
    code: `type Order = { item: string; price: number };

const orders: Order[] = [
  { item: "tea", price: 4.5 },
  { item: "cake", price: 6 },
];
orders.reduce((total, order) => total + order.price, 0);
`,
  },
  {
    name: "bash",
    language: "bash",
    code: `# What the sandbox looks like from inside.
id
ls /
ls -l /workspace
`,
  },
];
