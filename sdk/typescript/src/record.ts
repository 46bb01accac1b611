/** Gives an object a record's fields. One that a later server adds never hides a method. */
export function withFields<Methods extends object, Fields extends object>(
  methods: Methods,
  fields: Fields,
): Methods & Fields {
  const added = Object.entries(fields).filter(
    ([name]) => !(name in Object.getPrototypeOf(methods)),
  );
  return Object.assign(methods, Object.fromEntries(added) as Fields);
}
