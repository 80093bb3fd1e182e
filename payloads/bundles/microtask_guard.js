(function () { "use strict"; let entry;
var MAX_WAIT_MS=3e4;function queueDelivery(onDelivery){const text=new Text;new MutationObserver(onDelivery).observe(text,{characterData:true});text.data=" "}function guardMicrotasks(binding,notice){const notifyBroker=Reflect.get(window,binding);if(!notifyBroker)throw new Error("the broker's binding is missing");queueDelivery(()=>{});queueMicrotask(()=>{notifyBroker(notice);const end=performance.now()+MAX_WAIT_MS;while(performance.now()<end);})}entry=guardMicrotasks;
return entry(...arguments); })
