import { Calendar } from "fullcalendar";
import dayGrid from "fullcalendar/daygrid";
import interaction from "fullcalendar/interaction";
import "fullcalendar/skeleton.css";
import theme from "fullcalendar/themes/classic";
import "fullcalendar/themes/classic/palette.css";
import "fullcalendar/themes/classic/theme.css";

const calendar = new Calendar(document.getElementById("root"), {
  plugins: [theme, dayGrid, interaction],
  initialDate: "2031-03-10",
  headerToolbar: { start: "prev", center: "title", end: "next" },
  height: 680,
  editable: true,
  showNonCurrentDates: false,
  events: [{ title: "Dentist", start: "2031-03-11" }],
  dateClick: ({ dateStr }) => calendar.addEvent({ title: "Booking", start: dateStr }),
});
calendar.render();
window.events = () => calendar.getEvents().map(({ title, startStr }) => `${title} ${startStr}`);
