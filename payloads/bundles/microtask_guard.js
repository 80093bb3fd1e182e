(function () { "use strict"; let entry;
var MAX_WAIT_MS=3e4;function guardMicrotasks(binding,notice){const notifyBroker=Reflect.get(window,binding);if(!notifyBroker)throw new Error("the broker's binding is missing");const text=new Text;new MutationObserver(()=>{}).observe(text,{characterData:true});text.data=" ";queueMicrotask(()=>{notifyBroker(notice);const end=performance.now()+MAX_WAIT_MS;while(performance.now()<end);})}entry=guardMicrotasks;
return entry(...arguments); })
