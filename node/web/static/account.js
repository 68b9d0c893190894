import { call, onSubmit } from "./api.js";

const form = document.getElementById("token");
onSubmit(form, async (fields) => {
  form.querySelector("code").textContent = (await call("POST", "/api/account/tokens", fields)).token;
  form.querySelector(".note").hidden = false;
});
