import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    files: ["page/**/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      // The scripts are joined into one, so only tsc, which sees them all, knows what is defined.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({
          property,
          message: "Users' text must stay text: use element().",
        })),
      ],
    },
  },
];
