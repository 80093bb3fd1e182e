export type Item = { name: string; price: number };

export function totalOf(items: Item[]): number {
  return items.reduce((sum, item) => sum + item.price, 0);
}
